// The logical threads that one real thread stands for. They form a box, and each of its axes has a counter.
#pragma once

#include <vector>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct CopyAxis {
  enum class Sort {
    kBlocks,      // the same thread of neighbouring blocks
    kThreads,     // of one block
    kNeighbours,  // in the grid, whatever their blocks
  };

  Sort sort = Sort::kNeighbours;
  int axis = 0;  // of the launch
  int count = 1;
  bool is_adjacent = true;  // else threads lie a tuned block apart

  VariablePtr counter;
  NodePtr factor;  // `count`, by its name
  // For blocks: whether the counter's copy lies inside the grid. The first one always does.
  NodePtr is_live;
};

// The outermost loop first.
using Copies = std::vector<CopyAxis>;

// Bit n stands for axis n of the Copies.
using CopyAxes = unsigned;

inline CopyAxes axes_of_sort(const Copies& copies, CopyAxis::Sort sort) {
  CopyAxes axes = 0;
  for (std::size_t index = 0; index < copies.size(); ++index) axes |= unsigned{copies[index].sort == sort} << index;
  return axes;
}

}  // namespace autotune::rewriter
