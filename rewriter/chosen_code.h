// Which of a build's forms of device code the GPU runs. A build for compute_80 runs on an sm_90, but with the #if
// branches and the instructions of compute_80.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <tuple>

#include "rewriter/source_options.h"

namespace autotune::rewriter {

struct ChosenCode {
  std::string source;   // sm_80, by which __CUDA_ARCH__ is set and PTX is made
  std::string machine;  // sm_90, for which that PTX is assembled
};

// `compute_90a` is 90 and "a".
struct ArchName {
  explicit ArchName(const std::string& name) {
    char* end = nullptr;
    number = std::strtol(name.c_str() + (name.find('_') + 1), &end, 10);
    suffix = end;
  }

  // Another toolkit may have built for a GPU that this one no longer knows.
  std::string name(int cuda_version) const {
    return "sm_" + std::to_string(std::max(number, cuda_version < 13000 ? 50L : 75L)) + suffix;
  }

  long number;
  std::string suffix;
};

// As the driver chooses. If the build has nothing that the GPU can run, both are the GPU's own.
inline ChosenCode code_that_runs(const SourceOptions& options) {
  const ArchName gpu(options.arch);
  ChosenCode chosen{options.arch, options.arch};
  std::optional<std::tuple<bool, long, bool>> best;
  for (const CodeTarget& target : options.targets) {
    const ArchName code(target.code);
    const bool is_ptx = target.code.starts_with("compute_");
    const bool is_of_family = code.number / 10 == gpu.number / 10;
    const bool runs = code.suffix == "a"
                          ? code.number == gpu.number
                          : code.number <= gpu.number && (is_of_family || (is_ptx && code.suffix != "f"));
    // Machine code goes before PTX, and the newest of either kind before the others.
    const std::tuple rank{!is_ptx, code.number, !code.suffix.empty()};
    if (!runs || (best && rank <= *best)) continue;
    best = rank;
    chosen = {ArchName(target.arch).name(options.cuda_version),
              is_ptx ? "sm_" + std::to_string(gpu.number) + code.suffix : code.name(options.cuda_version)};
  }
  return chosen;
}

}  // namespace autotune::rewriter
