// Arithmetic on an index, built at once as a tree for the analysis and as the text of a helper function.
#pragma once

#include <cstdint>
#include <string>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct Formula {
  Formula(std::int64_t number);
  Formula(NodePtr tree, std::string words, int binding = kAtom);

  // Of a formula made of numbers only.
  std::int64_t value() const;

  static constexpr int kAtom = 3;

  NodePtr node;
  std::string text;
  int precedence;
};

Formula operator+(const Formula& left, const Formula& right);
Formula operator-(const Formula& left, const Formula& right);
Formula operator*(const Formula& left, const Formula& right);
Formula operator/(const Formula& left, const Formula& right);
Formula operator%(const Formula& left, const Formula& right);
Formula operator^(const Formula& left, const Formula& right);

// `left < right ? then : otherwise`
Formula if_less(const Formula& left, const Formula& right, const Formula& then, const Formula& otherwise);

}  // namespace autotune::rewriter
