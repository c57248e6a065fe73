// A block's statements as one list, although steps have put sequences in the places of some.
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// In order, with the empty ones.
Nodes listed_statements(const NodePtr& block);

// The block with one of `statements` in the place of each of those. So a parsed block keeps the text between them.
NodePtr with_listed_statements(const NodePtr& block, const Nodes& statements);

}  // namespace autotune::rewriter
