// Shared variables that gain leading dimensions: one copy for each merged block, or two that take turns.
//
//   __shared__ float a[16][16];   ->   __shared__ float a[blocks_y][16][16];
//   a[y][x]                            a[cy][y][x]
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct LeadingDimension {
  NodePtr size;  // a constant
  VariablePtr index;
};

// If anything is added, gives a sequence: new declarations for variables at file scope, and then the body.
NodePtr with_shared_copies(const NodePtr& body, const std::map<const Variable*, std::vector<LeadingDimension>>& added);

// The body with `local`, which starts as zeros, declared in the place of a shared variable. Its mentions stay.
NodePtr with_private_declaration(const NodePtr& body, const Variable& shared, const VariablePtr& local);

// Whether a private variable in the place of this shared one would live as long as it may be used.
bool can_be_private(const NodePtr& body, const Variable& shared);

// For a block of one thread: the shared variable becomes a private one.
NodePtr with_private_shared(const NodePtr& body, const VariablePtr& shared);

// Whether the tree takes the address of the variable or of a part of it.
bool has_its_address_taken(const NodePtr& body, const Variable& variable);

}  // namespace autotune::rewriter
