// What the steps that give a thread other work share: they replace threadIdx and its like by where the original's
// thread would have stood.
#pragma once

#include <array>
#include <optional>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// What stands for the built-in variables of one axis. Null keeps one.
struct Position {
  NodePtr thread;
  NodePtr block;
  NodePtr block_size;
  NodePtr grid_size;
  // For `blockIdx.x * blockDim.x + threadIdx.x` as a whole, if that is simpler than its parts.
  NodePtr global;
};
using Positions = std::array<std::optional<Position>, 3>;

// `block` is the block that the tree was written for, if that is fixed.
NodePtr replace_positions(const NodePtr& tree, const Positions& positions, const std::optional<Dim3>& block);

// The first built-in variable of the axis that is no part of a position in the grid, or of the grid's size in threads.
NodePtr find_use_of_blocks(const NodePtr& tree, int axis);

// `blockIdx.x * blockDim.x + threadIdx.x` in the variant as it is so far.
NodePtr global_position(Variant& variant, int axis);

// An extent of the original's grid, once spread. The kernel then takes that grid as a parameter.
NodePtr original_grid(Variant& variant, int axis);
// The same of the variant's grid as it is so far, for a step that will shrink it.
NodePtr logical_grid(Variant& variant, int axis);

// A `const unsigned`.
VariablePtr position_variable(Variant& variant, const std::string& wish, const TypePtr& of = unsigned_type());

}  // namespace autotune::rewriter
