#include "tuner/launch/injected/namesakes.h"

#include <algorithm>
#include <cctype>
#include <compare>
#include <optional>
#include <string>

#include "runtime/driver.h"

namespace autotune::tuner {
namespace {

using runtime::driver;

// The surest sign comes first.
struct Fit {
  bool names_the_file = false;
  bool has_all_kernels = false;
  std::size_t kernels = 0;
  bool has_the_resources = false;

  auto operator<=>(const Fit&) const = default;
};

// As nvcc writes it into the name of an anonymous namespace, and with -rdc into that of a static kernel: `_6_fft_cu_`.
std::string mark_of(std::string file_name) {
  std::ranges::replace_if(file_name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return "_" + std::to_string(file_name.size()) + "_" + file_name + "_";
}

Fit fit_of(const Target::Home& home, std::string_view mangled, CUfunction function) {
  CUmodule module = nullptr;
  runtime::check(driver().cuFuncGetModule(&module, function), "finding a kernel's module");
  const std::size_t found = std::ranges::count_if(home.kernels, [&](const std::string& name) {
    CUfunction neighbour = nullptr;
    return driver().cuModuleGetFunction(&neighbour, module, name.c_str()) == CUDA_SUCCESS;
  });
  const auto has = [&](CUfunction_attribute attribute, int expected) {
    int value = 0;
    return driver().cuFuncGetAttribute(&value, attribute, function) == CUDA_SUCCESS && value == expected;
  };
  return {
      mangled.find(mark_of(home.file_name)) != std::string_view::npos, found == home.kernels.size(), found,
      has(CU_FUNC_ATTRIBUTE_NUM_REGS, home.registers) && has(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, home.shared_bytes)};
}

}  // namespace

std::size_t tell_apart(const std::vector<Target>& targets, const std::vector<std::size_t>& namesakes,
                       std::string_view mangled, CUfunction function) {
  std::optional<Fit> best;
  std::size_t chosen = Execution::kNoTarget;
  bool is_tied = false;
  for (const std::size_t index : namesakes) {
    for (const Target::Home& home : targets[index].homes) {
      const Fit fit = fit_of(home, mangled, function);
      if (fit > best) {
        best = fit;
        chosen = index;
        is_tied = false;
      } else if (fit == best && targets[index].definition != targets[chosen].definition) {
        is_tied = true;
      }
    }
  }
  return is_tied ? Execution::kNoTarget : chosen;
}

}  // namespace autotune::tuner
