// partial-sums(j@12,4)
//
//   for (int j = 0; j < n; ++j)   ->   float sum_parts[4] = {-0.0f, -0.0f, -0.0f, -0.0f};
//     sum += x[j];                     for (; trips >= 4; trips -= 4, j += 4)
//                                        for (int trip = 0; trip < 4; ++trip) sum_parts[trip] += x[j + trip];
//                                      sum += (sum_parts[0] + sum_parts[1]) + (sum_parts[2] + sum_parts[3]);
//                                      for (; j < n; ++j) sum += x[j];
//
// An addition no longer waits for the one before it. The iterations keep their order, so they may do anything else, but
// hand no other float on: the step would gain nothing, and a compensated sum would lose its meaning.
#include <algorithm>
#include <map>
#include <span>

#include "rewriter/analysis/loops/carried.h"
#include "rewriter/emit/code/float_parts.h"
#include "rewriter/normalize/gathering_functions.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/normalize/numbered_loop.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {
namespace {

using build::binary;

constexpr int kMostParts = 16;

NodePtr tree_of(std::span<const NodePtr> operands, const std::string& op) {
  if (operands.size() == 1) return operands[0];
  const std::size_t half = operands.size() / 2;
  return binary(build::grouped(tree_of(operands.first(half), op)), op,
                build::grouped(tree_of(operands.subspan(half), op)));
}

void refuse_other_chains(const Variant& variant, const NumberedLoop& loop, const Reductions& reductions) {
  const NodePtr& node = loop.facts().node;
  Variables carried = carried_variables(variant.body, node, loop.body(), loop.accesses());
  std::erase_if(carried, [](const Variable* each) { return each->type->is_integral() || each->type->is_pointer(); });
  if (const Variable* other = first_other(carried, reductions.variables())) refuse_carried(loop.body(), *node, *other);
}

NodePtr with_partial_sums(Variant& variant, const NodePtr& node, int count) {
  const NumberedLoop loop(variant, node, "trip");
  refuse_traits(node, kBarrier | kWarpExchange | kOwnBlock, "cannot be in two loops");
  const Reductions reductions = reductions_in(loop.body(), *node);
  refuse_other_chains(variant, loop, reductions);

  std::map<VariablePtr, VariablePtr> arrays;
  Nodes before;
  Nodes after;
  for (const Reduction& reduction : reductions.floats) {
    const VariablePtr& whole = reduction.variable;
    if (reduction.is_idempotent() || !whole->type->is_arithmetic()) continue;
    const VariablePtr& parts = arrays[whole] =
        build::variable(variant.local_name(whole->name + "_parts"), array_of(plain_number(*whole->type), count));
    Nodes neutrals;
    Nodes values;
    for (int index = 0; index < count; ++index) {
      neutrals.push_back(neutral_float(reduction.operation, *whole->type));
      values.push_back(build::load(build::subscript(build::name(parts), build::constant(index))));
    }
    const std::string op = reduction.operation == Reduction::Operation::kSum ? "+" : "*";
    before.push_back(
        build::declaration(parts, build::make({.kind = Kind::kList, .children = neutrals, .type = parts->type})));
    after.push_back(build::statement(build::assign(build::name(whole), op + "=", tree_of(values, op))));
  }
  if (arrays.empty()) refuse(node->line, "the loop gathers no sum or product in a single float");
  variant.reorders = true;

  const NodePtr body = transform(loop.body(), [&](const Node& was, const NodePtr& now) {
    if (!was.is(Kind::kVariable) || !arrays.contains(was.variable)) return now;
    return build::subscript(build::name(arrays.at(was.variable)), build::value_of(loop.trip()));
  });
  const VariablePtr trips = build::variable(variant.local_name("trips"), int_type());
  const auto size = [&] { return build::constant(count); };
  const NodePtr batch = with_pragma(kUnroll, build::counting_loop(loop.trip(), size(), body));
  const NodePtr batches =
      build::loop(build::declaration(trips, loop.trip_count(variant)), binary(build::value_of(trips), ">=", size()),
                  build::assign(build::name(trips), "-=", size()), build::block({batch, loop.advance(size())}));
  return build::block(
      {loop.start(), build::sequence(before), build::at(node->line, batches), build::sequence(after), loop.rest()});
}

void apply(const Step& step, Variant& variant) {
  const int count = number_argument(step, 1, 2, kMostParts);
  const std::set<NodePtr> loops = loops_without_gatherers(variant, {step.arguments[0]}, Gatherers::kAll);
  variant.body = with_loops_replaced(variant.body, loops,
                                     [&](const NodePtr& loop) { return with_partial_sums(variant, loop, count); });
}

}  // namespace

const Rewrite kPartialSums{.name = "partial-sums",
                           .usage = "partial-sums(COUNTER@LINE,PARTS)",
                           .fewest_arguments = 2,
                           .most_arguments = 2,
                           .apply = apply,
                           .may_reorder = true};

}  // namespace autotune::rewriter
