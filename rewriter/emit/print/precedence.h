// When an expression needs parentheses. A higher number binds more tightly.
#pragma once

#include <cstddef>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

inline constexpr int kAnyExpression = 0;
inline constexpr int kPostfixExpression = 14;

int precedence_of(const Node& expression);

// What a child of this node must at least have.
int required_precedence(const Node& parent, std::size_t child);

}  // namespace autotune::rewriter
