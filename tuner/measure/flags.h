// The user's flags, as every compiler gets them.
#pragma once

#include <string>
#include <vector>

#include "rewriter/source_options.h"

namespace autotune::tuner {

enum class Contraction { kFused, kUnfused };  // as the user's flags have it, or --fmad=false

// Flags of the user's build that mean nothing to the parser.
struct ExtraFlags {
  std::vector<std::string> code_generation;  // such as --ftz=true, which nvcc and NVRTC both take
  std::vector<std::string> nvcc_only;        // such as --expt-relaxed-constexpr
};

// What nvcc and NVRTC spell alike.
std::vector<std::string> common_flags(const rewriter::SourceOptions& options, const ExtraFlags& extra);

std::vector<std::string> with_contraction(std::vector<std::string> flags, Contraction contraction);

}  // namespace autotune::tuner
