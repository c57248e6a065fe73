// Limits on the input, far above real use. Past them the walks over a tree would run out of stack or of time.
#pragma once

#include <cstddef>

#include "rewriter/diagnostics.h"

namespace autotune::rewriter {

// Levels of statements and expressions. Each `else if`, and each term of a sum, is one more.
inline constexpr std::size_t kMostNesting = 1024;
inline constexpr std::size_t kMostNestingThroughCalls = 4096;
inline constexpr std::size_t kMostNestedLoops = 32;

inline constexpr std::size_t kMostSteps = 256;  // of a recipe

// The input may be right, but is too much. No compiler's opinion of it is needed.
class OverLimit : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace autotune::rewriter
