#include "rewriter/analysis/loops/counted_loop.h"

#include <algorithm>
#include <map>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/names.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

NodePtr start_of(const Node& header, const Variable* counter) {
  if (header.children.size() != 1) return nullptr;
  const Node& only = *header[0];
  NodePtr start;
  if (only.is(Kind::kDeclarator) && only.variable.get() == counter) start = only[0];
  if (only.is(Kind::kAssign, "=") && root_variable(only[0]) == counter) start = only[1];
  return start && !start->is(Kind::kEmpty) && !start->is(Kind::kList) && has_text(start) ? start : nullptr;
}

// Moves a while loop's final expression into the header.
std::pair<NodePtr, NodePtr> step_and_body(const Node& loop) {
  if (!loop.step()->is(Kind::kEmpty) || effects_of(loop.body()).continues) return {loop.step(), loop.body()};
  Nodes statements = statements_of(loop.body());
  const auto last = std::find_if(statements.rbegin(), statements.rend(),
                                 [](const NodePtr& each) { return !each->is(Kind::kComment); });
  if (last == statements.rend() || !(*last)->is(Kind::kExpression)) return {loop.step(), loop.body()};
  const NodePtr step = (**last)[0];
  statements.erase(std::prev(last.base()), statements.end());
  return {step, build::block(statements)};
}

}  // namespace

std::pair<int, NodePtr> step_of(const NodePtr& expression) {
  const Node& node = *without_parens(expression);
  if (node.is(Kind::kIncrement)) return {node.text == "++" ? 1 : -1, nullptr};
  if (!node.is(Kind::kAssign)) return {};
  const Node& sum = node.text == "=" ? *without_conversions(node[1]) : node;
  if (&sum != &node && (!sum.is(Kind::kBinary) || loaded_variable(sum[0]) != root_variable(node[0]))) return {};
  const int sign = sum.text == "+" || sum.text == "+=" ? 1 : sum.text == "-" || sum.text == "-=" ? -1 : 0;
  return {sign, constant_value(sum[1]) == 1 ? nullptr : without_conversions(sum[1])};
}

std::optional<CountedLoop> as_counted_loop(const NodePtr& loop, Stepping stepping) {
  static const std::map<std::string, std::string> kMirrored{{"<", ">"}, {"<=", ">="}, {">", "<"}, {">=", "<="}};
  if (!loop->is(Kind::kFor) || !has_text(loop) || !can_take_apart(loop)) return std::nullopt;
  const auto [step, body] = step_and_body(*loop);
  const NodePtr& test = without_parens(loop->condition());
  const auto [sign, stride] = step_of(step);
  if (sign == 0 || (stride && stepping == Stepping::kByOne) || !test->is(Kind::kBinary) ||
      !kMirrored.contains(test->text) || !can_take_apart(test))
    return std::nullopt;

  const NodePtr& counter = without_parens((*without_parens(step))[0]);
  if (!counter->is(Kind::kVariable) || counter->type->kind != Type::Kind::kInteger || counter->type->bytes < 4)
    return std::nullopt;
  const Variable* variable = counter->variable.get();
  const bool is_on_left = loaded_variable((*test)[0]) == variable;
  if (!is_on_left && loaded_variable((*test)[1]) != variable) return std::nullopt;

  CountedLoop counted{.counter = counter,
                      .start = start_of(*loop->start(), variable),
                      .test = is_on_left ? test->text : kMirrored.at(test->text),
                      .bound = (*test)[is_on_left ? 1 : 0],
                      .test_type = (*test)[0]->type,
                      .step = sign,
                      .body = body,
                      .stride = stride};
  const Effects bound = effects_of(stride ? build::sequence({counted.bound, stride}) : counted.bound);
  const Effects inside = effects_of(body);
  // Steps say the stride again before the loop, and in its body.
  if (stride && (stride->type->kind != Type::Kind::kInteger || !has_text(stride) || !is_harmless(stride) ||
                 effects_of(stride).reads_memory || share_a_name(names_used(stride), names_declared(body))))
    return std::nullopt;
  const bool is_steady = variable->storage == Storage::kPrivate && !variable->escaped &&
                         !inside.writes.contains(variable) && bound.is_pure() && !bound.reads.contains(variable) &&
                         !bound.is_changed_by(inside);
  const bool approaches = (counted.step > 0) == counted.test.starts_with('<');
  if (!is_steady || !approaches || !counted.test_type->is_integral() || !has_text(counter)) return std::nullopt;
  return counted;
}

}  // namespace autotune::rewriter
