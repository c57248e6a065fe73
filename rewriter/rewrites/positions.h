// What the steps that give a thread other work share: they replace threadIdx and its like by where the original's
// thread would have stood.
#pragma once

#include <array>
#include <optional>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The variant's body, with the functions that read the thread's position or wait at a barrier written out in it.
// Refuses if a position may still be read where it cannot be replaced.
NodePtr body_with_positions(Variant& variant);
// Its last part, which refuses nothing.
NodePtr with_thread_functions_inlined(Variant& variant);

// Replaces each call of a function that has no parameters and only returns arithmetic on threadIdx and its like.
NodePtr inline_position_helpers(const NodePtr& body);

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

// `blockIdx.x * blockDim.x + threadIdx.x` in the variant as it is so far.
NodePtr global_position(Variant& variant, int axis);

// An extent of the original's grid, which the kernel then takes as a parameter.
NodePtr original_grid(Variant& variant, int axis);

// Refuses threads that wait for each other in a way that only the hardware's scheduling ends.
void refuse_waiting(const NodePtr& body);
// Also refuses threads that work together in any way. `consequence` ends a sentence on shared memory.
void refuse_dependent_threads(const NodePtr& body, const std::string& consequence);

// A `const unsigned`.
VariablePtr position_variable(Variant& variant, const std::string& wish, const TypePtr& of = unsigned_type());

}  // namespace autotune::rewriter
