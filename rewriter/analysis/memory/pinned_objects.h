// Objects in memory whose accesses a rewrite wants to make through a pointer or on a copy.
#pragma once

#include <set>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// As in `pointer->method()`, where the text is the pointer's and not the object's.
bool is_unwritten_dereference(const Node& object);

// A member of a packed struct may lie at any address.
bool is_packed(const Node& object);

// False for a bit-field, or a part of a union.
bool has_own_bytes(const Node& object);

// The objects in a tree for which no copy can stand: bit-fields, the object of `pointer->method()`, and arguments for
// a reference that the callee may read after it has written memory, or may not read at all.
std::set<const Node*> pinned_objects(const NodePtr& tree);

// Whether a variable can be declared to stand for the object, and naming the object has no effect.
bool can_be_copied(const NodePtr& object, const std::set<const Node*>& pinned);

}  // namespace autotune::rewriter
