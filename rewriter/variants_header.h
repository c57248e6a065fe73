// variants.cuh: a kernel's finalists, for the embedded runtime.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/recipe.h"

namespace autotune::rewriter {

// With this macro defined, every variants.cuh launches the original and holds nothing else. So a file that includes
// one can be tuned again, however its kernel has changed.
inline constexpr const char* kTuningMacro = "CUDA_AUTOTUNE_TUNING";

struct VariantsRequest {
  std::string entry;              // as the user gave it; the object is named after it
  std::vector<Recipe> finalists;  // best first
  bool verified = false;
  bool finalists_won = false;

  // For NVRTC.
  std::string arch;
  std::vector<std::string> flags;
  std::filesystem::path cuda_root;
};

struct VariantsHeader {
  std::string text;
  std::vector<Recipe> finalists;  // those of the request that can stand beside the original
  std::size_t reordering = 0;     // how many of those add floats in another order
  std::string refusal;            // why the others cannot
};

}  // namespace autotune::rewriter
