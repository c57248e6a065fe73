// Which of a loop's loads can be made some iterations early, and where their values are kept until then.
#pragma once

#include <vector>

#include "rewriter/emit/code/iteration_checks.h"

namespace autotune::rewriter {

// Accesses that run along the same elements, some iterations apart, as `x[i - 1]` and `x[i]` do. An array holds those
// elements for a batch of iterations. Its stores go to the array as well as to memory, so later loads see them.
struct Window {
  struct Member {
    const Access* access;
    int offset;  // in iterations, from the member that is furthest behind
  };

  std::vector<Member> members;  // the first is a load

  int largest_offset() const;
};

// Adds to `checks` what must hold. Refuses if no load can be made early. `batch` is a constant.
std::vector<Window> plan_windows(const NumberedLoop& loop, const NodePtr& batch, IterationChecks& checks);

}  // namespace autotune::rewriter
