// The names in a piece of code, which must mean the same if it moves to another scope.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

using Names = std::set<std::string>;

// Apart from those of members.
void add_words(std::string_view text, Names& names);
// With those that only macros spell out.
Names names_used(const NodePtr& tree);
Names names_declared(const NodePtr& tree);
// Those of things outside the function, which it may hide in a part of its body.
Names outer_names(const Function& function);

bool share_a_name(const Names& one, const Names& other);

}  // namespace autotune::rewriter
