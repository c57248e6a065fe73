#include "rewriter/emit/diff/launch_attempt.h"

#include <fmt/format.h>

#include <utility>

#include "rewriter/emit/diff/build_guard.h"
#include "rewriter/emit/print/style.h"
#include "rewriter/tunings.h"

namespace autotune::rewriter {
namespace {

std::string if_all(const std::vector<std::string>& conditions, const std::string& statements) {
  if (conditions.empty()) return statements;
  constexpr std::size_t kLongestLine = 88;
  return fmt::format("if ({}) {{{}\n}}", conjunction_text(conditions, "\n    ", kLongestLine),
                     with_margin("\n" + statements, "  "));
}

}  // namespace

std::string filled(std::string opening, const std::vector<std::string>& items, const std::string& closing,
                   std::size_t longest) {
  std::string text = std::move(opening);
  for (const std::string& item : items) {
    const std::string piece = item + (&item == &items.back() ? closing : ",");
    const std::size_t column = text.size() - (text.rfind('\n') + 1);
    text += (column + 1 + piece.size() > longest ? "\n    " : &item == items.data() ? "" : " ") + piece;
  }
  return items.empty() ? text + closing : text;
}

// A template, since nvcc warns of a static function that a build leaves unused.
std::string is_recorded_helper(const std::string& name) {
  return fmt::format(
      "// Whether a launch would go into a graph, where the program may look for the kernel that it named.\n"
      "template <class @Stream>\n"
      "static inline bool {}(Stream @in_stream) {{\n"
      "#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM\n"
      "  if (!in_stream) return false;\n"
      "#endif\n"
      "  cudaStreamCaptureStatus @capture;\n"
      "  return cudaStreamIsCapturing(in_stream, &capture) != cudaSuccess || capture != cudaStreamCaptureStatusNone;\n"
      "}}",
      name);
}

// A kernel's limits differ from GPU to GPU, and a machine with one need not be asked which is current.
std::string LaunchAttempt::limits_query() const {
  const auto with_names = [&](const char* pattern) {
    return fmt::format(fmt::runtime(pattern), fmt::arg("limits", names.limits), fmt::arg("gpu", names.gpu),
                       fmt::arg("gpus", names.gpus), fmt::arg("known", names.known_gpu), fmt::arg("tuned", tuned),
                       fmt::arg("bytes", names.shared_bytes), fmt::arg("wanted", names.wanted),
                       fmt::arg("original", names.original), fmt::arg("pointer", original_pointer),
                       fmt::arg("off", kOffVariable));
  };
  std::string text = with_names(
      "static thread_local cudaFuncAttributes {limits};  // asked for once, and after a change of GPU\n"
      "static thread_local int {gpus} = 0, {known} = -1;\n"
      "int {gpu} = 0;\n"
      "if ({gpus} != 1 && cudaGetDeviceCount(&{gpus}) == cudaSuccess) cudaGetDevice(&{gpu});\n");
  // A launch of over 48 KiB needs an attribute that the program may change, and that a reset of the device loses. A
  // size that the tuned kernel cannot have would leave an error for the caller's cudaGetLastError().
  if (!original_pointer.empty()) {
    text += with_names(
        "// What cudaFuncSetAttribute gave the original must reach the tuned kernel too.\n"
        "{pointer}\n"
        "cudaFuncAttributes {wanted};\n"
        "if (({gpu} != {known} || {bytes} + {limits}.sharedSizeBytes > 48 * 1024) &&\n"
        "    cudaFuncGetAttributes(&{wanted}, {original}) == cudaSuccess) {{\n"
        "  if ({bytes} > 0 && {bytes} <= size_t({wanted}.maxDynamicSharedSizeBytes) &&\n"
        "      cudaFuncSetAttribute({tuned}, cudaFuncAttributeMaxDynamicSharedMemorySize,\n"
        "          {wanted}.maxDynamicSharedSizeBytes) != cudaSuccess)\n"
        "    cudaGetLastError();\n"
        "  cudaFuncSetAttribute({tuned}, cudaFuncAttributePreferredSharedMemoryCarveout,\n"
        "      {wanted}.preferredShmemCarveout);\n"
        "  {known} = -1;\n"
        "}}\n");
  }
  return text + with_names(
                    "if ({gpu} != {known} && !::getenv(\"{off}\") &&\n"
                    "    cudaFuncGetAttributes(&{limits}, {tuned}) == cudaSuccess) {known} = {gpu};\n");
}

std::string LaunchAttempt::launch() const {
  const bool has_new_grid = rule.grid != names.grid;
  std::string run =
      has_new_grid ? fmt::format("const dim3 {}{};\n", names.tuned_grid, rule.grid.substr(rule.grid.find('('))) : "";
  run += filled(fmt::format("{}<<<{}, {}, {}, {}>>>(", tuned, has_new_grid ? names.tuned_grid : rule.grid, rule.block,
                            rule.shared_bytes, names.stream),
                arguments, ");");
  return run + "\n" + on_success;
}

std::string LaunchAttempt::text() const {
  std::vector<std::string> first = rule.conditions;
  if (!is_recorded.empty()) first.push_back(fmt::format("!{}({})", is_recorded, names.stream));
  if (has_known_limits) {
    if (rule.shared_bytes == names.shared_bytes) first.push_back(names.shared_bytes + " == 0");
    first.push_back("!" + names.is_off);
    // A static with a computed initial value would need the C++ library, which a C program does not link.
    return fmt::format("static thread_local int {0} = -1;\nif ({0} < 0) {0} = ::getenv(\"{1}\") != nullptr;\n{2}",
                       names.is_off, kOffVariable, if_all(first, launch()));
  }

  std::vector<std::string> fits{fmt::format("{} == {}", names.gpu, names.known_gpu),
                                fmt::format("{} <= size_t({}.maxThreadsPerBlock)", rule.threads, names.limits)};
  if (may_be_empty) fits.push_back(names.limits + ".maxThreadsPerBlock > 1");
  if (rule.shared_bytes == names.shared_bytes)
    fits.push_back(fmt::format("{} <= size_t({}.maxDynamicSharedSizeBytes)", names.shared_bytes, names.limits));
  return if_all(first, limits_query() + if_all(fits, launch()));
}

}  // namespace autotune::rewriter
