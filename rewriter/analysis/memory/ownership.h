// Memory of which each thread of a block uses only its own elements.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "rewriter/analysis/memory/accesses.h"
#include "runtime/launch_rule.h"

namespace autotune::rewriter {

// A thread's elements are `first + the sum of strides[axis] * threadIdx[axis] + step * slot`, for each slot below
// `slots`.
struct Ownership {
  std::array<std::int64_t, 3> strides{};
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t slots = 1;
};

// Nothing unless that holds for all the accesses, with any arguments, and no two threads of the block share an element.
std::optional<Ownership> find_ownership(const Analysis& analysis, const std::vector<const Access*>& accesses,
                                        std::int64_t element_bytes, const Dim3& block);

// The slot of one of those accesses, if it is the same every time.
std::optional<std::int64_t> fixed_slot(const Analysis& analysis, const Access& access, const Ownership& own,
                                       const Dim3& block);

// The first write, to any memory, of what another thread of the block may access. Null if there is none, with any
// arguments.
const Access* find_exchange(const Analysis& analysis, const Dim3& block);

}  // namespace autotune::rewriter
