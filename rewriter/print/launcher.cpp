#include "rewriter/print/launcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rewriter/print/style.h"

namespace autotune::rewriter {

Launcher::Launcher(Variant& variant, std::string tuned_kernel)
    : kernel_(*variant.kernel),
      text_(kernel_.definition),
      rule_(variant.rule),
      tuned_(std::move(tuned_kernel)),
      name_(variant.global_name(kernel_.info.base_name + "_launch")),
      grid_(variant.local_name("grid")),
      block_(variant.local_name("block")),
      bytes_(variant.local_name("shared_bytes")),
      stream_(variant.local_name("stream")),
      limits_(variant.local_name("limits")) {}

bool Launcher::needs_prototype() const { return std::ranges::any_of(text_.sites, &LaunchSite::precedes_definition); }

bool Launcher::needs_type_traits() const {
  return std::ranges::any_of(text_.template_conditions,
                             [](const std::string& each) { return each.starts_with("std::"); });
}

std::string Launcher::signature(bool with_defaults) const {
  std::vector<std::string> parameters;
  for (const Definition::HostParameter& parameter : text_.host_parameters) {
    const bool has_default = with_defaults && !parameter.default_value.empty();
    parameters.push_back(parameter.declaration + (has_default ? " = " + parameter.default_value : ""));
  }
  return fmt::format("{}static inline void {}(dim3 {}, dim3 {}, size_t {}, cudaStream_t {}{}{})",
                     kernel_.is_template() ? text_.template_header + "\n" : "", name_, grid_, block_, bytes_, stream_,
                     parameters.empty() ? "" : ",\n    ", fmt::join(parameters, ", "));
}

std::string Launcher::launch(const std::string& kernel, const std::string& grid, bool passes_grid) const {
  std::vector<std::string> arguments;
  if (passes_grid) arguments.push_back(grid_);
  for (const Definition::HostParameter& parameter : text_.host_parameters) arguments.push_back(parameter.name);
  return fmt::format("{}{}<<<{}, {}, {}, {}>>>({});", kernel, text_.template_arguments, grid, block_, bytes_, stream_,
                     fmt::join(arguments, ", "));
}

// The conditions and the grid are LaunchRule::apply(), as text.
std::string Launcher::tuned_attempt() const {
  const std::string tuned = tuned_ + text_.template_arguments;
  std::vector<std::string> conditions;
  std::vector<std::string> extents;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string grid = grid_ + "." + "xyz"[axis];
    const unsigned factor = rule_.merged[axis];
    extents.push_back(factor == 1 ? grid : fmt::format("({} + {}) / {}", grid, factor - 1, factor));
    if (factor == 1) continue;
    conditions.push_back(fmt::format("{0}.{1} % {2} == 0 && size_t({3}) * {0}.{1} <= {4:#x}", block_, "xyz"[axis],
                                     factor, grid, LaunchRule::kMostThreadsPerAxis));
  }
  conditions.push_back(fmt::format("cudaFuncGetAttributes(&{}, {}) == cudaSuccess", limits_, tuned));
  conditions.push_back(fmt::format("size_t({0}.x) * {0}.y * {0}.z <= size_t({1}.maxThreadsPerBlock)", block_, limits_));
  conditions.push_back(fmt::format("{} <= size_t({}.maxDynamicSharedSizeBytes)", bytes_, limits_));

  std::string text = fmt::format("cudaFuncAttributes {};\n", limits_);
  if (text_.attributes_are_set) {
    // A size that the tuned kernel cannot have would leave an error for the caller's cudaGetLastError().
    text += fmt::format(
        "if (cudaFuncGetAttributes(&{0}, {1}) == cudaSuccess) {{\n"
        "  if ({3} > 0 && {3} <= size_t({0}.maxDynamicSharedSizeBytes) &&\n"
        "      cudaFuncSetAttribute({2}, cudaFuncAttributeMaxDynamicSharedMemorySize, {0}.maxDynamicSharedSizeBytes) "
        "!= cudaSuccess)\n"
        "    cudaGetLastError();\n"
        "  cudaFuncSetAttribute({2}, cudaFuncAttributePreferredSharedMemoryCarveout, {0}.preferredShmemCarveout);\n"
        "}}\n",
        limits_, kernel_.info.base_name + text_.template_arguments, tuned, bytes_);
  }
  const std::string grid = rule_.keeps_launch() ? grid_ : fmt::format("dim3({})", fmt::join(extents, ", "));
  return text + fmt::format("if ({}) {{\n  {}\n  return;\n}}", fmt::join(conditions, " &&\n    "),
                            launch(tuned_, grid, rule_.passes_grid()));
}

std::string Launcher::definition() const {
  std::string attempt = tuned_attempt();
  if (kernel_.is_template())
    attempt = fmt::format("if constexpr ({}) {{{}\n}}", fmt::join(text_.template_conditions, " && "),
                          with_margin("\n" + attempt, "  "));
  const std::string& original = kernel_.info.base_name;
  return fmt::format(
      "// Takes a launch of {0}, and runs {1} in its place wherever that gives the same result.\n{2} {{{3}\n}}",
      original, tuned_, signature(!needs_prototype()),
      with_margin("\n" + attempt + "\n" + launch(original, grid_, false), "  "));
}

std::vector<Edit> Launcher::redirections() const {
  std::vector<Edit> edits;
  for (const LaunchSite& site : text_.sites) {
    std::string rest;
    for (int setting = site.settings; setting < 4; ++setting) rest += ", 0";
    const char next = site.closing.file->text[site.closing.end];
    if (site.has_arguments) rest += next == '\n' || next == '\r' || next == ' ' ? "," : ", ";
    edits.insert(edits.end(), {{site.name, name_}, {site.opening, "("}, {site.closing, rest}});
  }
  return edits;
}

}  // namespace autotune::rewriter
