// What running a piece of a tree may do, the functions that it calls included.
#pragma once

#include <set>
#include <string>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

using Variables = std::set<const Variable*>;

bool overlap(const Variables& one, const Variables& other);
// Of those that are not among `known`, the first to be declared, so that a message is the same in every run. Or null.
const Variable* first_other(const Variables& variables, const Variables& known);

// Whether it is the thread's, and the tree shows all that happens to it. False for null.
bool is_own(const Variable* variable);
// Of the variable or a part of it, by its name.
bool writes(const Node& node, const Variable* variable);
int count_writes(const NodePtr& tree, const Variable* variable);

struct Effects {
  // The thread's own variables, by name. A declaration writes what it declares.
  Variables reads;
  Variables writes;
  Variables declares;

  // All else. A variable that has escaped counts both ways.
  bool reads_memory = false;
  bool writes_memory = false;
  bool takes_own_address = false;  // so what it reads through a pointer may be a variable that `reads` lacks

  unsigned traits = 0;
  unsigned thread_axes = 0;  // bit n: reads threadIdx along axis n
  unsigned block_axes = 0;

  // Jumps that leave the piece.
  bool returns = false;
  bool breaks = false;
  bool continues = false;

  bool jumps() const { return returns || breaks || continues; }
  bool touches_memory() const { return reads_memory || writes_memory; }
  // Evaluating it again, or not at all, changes nothing.
  bool is_pure() const { return writes.empty() && !writes_memory && traits == 0 && !jumps(); }
  // Whether running `other` may change what this computes.
  bool is_changed_by(const Effects& other) const;
};

Effects effects_of(const NodePtr& node);

// The first node, here or in a called function, that has one of the traits.
NodePtr find_trait(const NodePtr& node, unsigned traits);
// Such a node in a user's words, as in "the barrier __syncthreads".
std::string describe_trait(const Node& node);

}  // namespace autotune::rewriter
