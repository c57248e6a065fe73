#include "rewriter/emit/code/formula.h"

#include <fmt/format.h>

#include <utility>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

constexpr int kLoose = 0;
constexpr int kSum = 1;
constexpr int kProduct = 2;

std::string operand(const Formula& formula, int least) {
  return formula.precedence < least ? "(" + formula.text + ")" : formula.text;
}

Formula combine(const Formula& left, const char* op, const Formula& right, int precedence) {
  // Compilers warn of arithmetic beside `^` without parentheses.
  const int least = precedence == kLoose ? Formula::kAtom : precedence;
  return {build::binary(left.node, op, right.node),
          fmt::format("{} {} {}", operand(left, least), op, operand(right, std::min(least + 1, Formula::kAtom))),
          precedence};
}

}  // namespace

Formula::Formula(std::int64_t number) : Formula(build::constant(number), std::to_string(number)) {}

Formula::Formula(NodePtr tree, std::string words, int binding)
    : node(std::move(tree)), text(std::move(words)), precedence(binding) {}

std::int64_t Formula::value() const {
  const Function none;
  return *analyse(none, build::if_else(node, build::empty())).conditions.begin()->second.constant();
}

Formula operator+(const Formula& left, const Formula& right) { return combine(left, "+", right, kSum); }
Formula operator-(const Formula& left, const Formula& right) { return combine(left, "-", right, kSum); }
Formula operator*(const Formula& left, const Formula& right) {
  return right.text == "1" ? left : combine(left, "*", right, kProduct);
}
Formula operator/(const Formula& left, const Formula& right) {
  return right.text == "1" ? left : combine(left, "/", right, kProduct);
}
Formula operator%(const Formula& left, const Formula& right) { return combine(left, "%", right, kProduct); }
Formula operator^(const Formula& left, const Formula& right) { return combine(left, "^", right, kLoose); }

Formula if_less(const Formula& left, const Formula& right, const Formula& then, const Formula& otherwise) {
  const NodePtr test = build::binary(left.node, "<", right.node);
  return {build::conditional(test, then.node, otherwise.node),
          fmt::format("{} < {} ? {} : {}", operand(left, kSum), operand(right, kSum), then.text, otherwise.text),
          kLoose};
}

}  // namespace autotune::rewriter
