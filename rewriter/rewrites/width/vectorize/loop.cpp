//   for (int j = 0; j < n; ++j) A(j)   ->   int j = 0;
//                                           if (j < n && the packs' conditions, for all of j to n - 1)
//                                             for (; j + 3LL < n; j += 4) { loads; for (lane...) A(j + lane); stores }
//                                           for (; j < n; ++j) A(j)
#include <fmt/format.h>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/facts.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/width/vectorize/packs.h"
#include "rewriter/rewrites/width/vectorize/vectorize.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

void refuse_unless_steady(const Variant& variant, const NodePtr& loop, const CountedLoop& counted) {
  if (counted.step != 1) refuse(loop->line, "the loop counts down");
  refuse_traits(counted.body, ~(kAtomic | kWritesArguments), "keeps accesses from moving across it");
  refuse_hidden_code(*variant.kernel->function, loop);
  refuse_hidden_use(*counted.counter->variable);
  const Effects effects = effects_of(counted.body);
  if (effects.breaks || effects.returns)
    refuse(loop->line, "the loop may end early, before the accesses of the next iteration");
  refuse_statics(counted.body);
}

NodePtr vectorized(Variant& variant, const Analysis& analysis, const NodePtr& loop, const CountedLoop& counted,
                   const std::string& pragma, int lanes) {
  using build::binary;
  refuse_unless_steady(variant, loop, counted);
  const Variable* counter = counted.counter->variable.get();
  const NodePtr current = build::load(counted.counter);
  const NodePtr& bound = without_conversions(counted.bound);
  NodePtr last = build::plus(bound, counted.test == "<" ? -1 : 0);
  if (bound->type->bytes != counter->type->bytes || bound->type->is_signed != counter->type->is_signed)
    last = build::cast(assignable(counter->type), last);

  const VariablePtr lane = build::variable(variant.local_name("lane"), int_type());
  const LaneLoop lane_loop{.number = analysis.loop_number(*loop),
                           .body = counted.body,
                           .lanes = lanes,
                           .is_ordered = true,
                           .at_first = [](const NodePtr& expression) { return expression; },
                           .at_last = [&](const NodePtr& expression) { return substitute(expression, counter, last); },
                           .first_to_last = binary(build::cast(size_type(), last), "-", current)};
  Packing packing = pack_accesses(variant, analysis, lane_loop, build::value_of(lane));

  const NodePtr each_lane = build::counting_loop(
      lane, build::constant(lanes), substitute(packing.body, counter, binary(current, "+", build::value_of(lane))));
  // The sum is 64 bits wide, so that it cannot overflow near the end of the counter's range.
  const NodePtr ahead = build::constant(lanes - 1, fmt::format("{}LL", lanes - 1), integer_type("long long", 8, true));
  const NodePtr wide = build::loop(
      build::empty(), binary(binary(current, "+", ahead), counted.test, counted.bound),
      build::assign(counted.counter, "+=", build::constant(lanes)),
      build::block({build::sequence(packing.loads), with_pragma(kUnroll, each_lane), build::sequence(packing.stores)}));
  const NodePtr tail = duplicate(build::loop(build::empty(), loop->condition(), loop->step(), loop->body()));

  // An unsigned comparison takes a negative counter for a large one, and the wide loop's would not.
  if (counter->type->is_signed && !counted.test_type->is_signed &&
      !(counted.start && constant_value(counted.start).value_or(-1) >= 0))
    packing.conditions.insert(packing.conditions.begin(), binary(current, ">=", build::constant(0)));
  packing.conditions.insert(packing.conditions.begin(), loop->condition());
  const Nodes statements{
      loop->start(),
      build::if_else(build::conjunction(packing.conditions), with_pragma(pragma, with_role(wide, Role::kGuard))),
      with_role(tail, Role::kFallback)};
  return loop->start()->is(Kind::kDeclaration) ? build::block(statements) : build::sequence(statements);
}

}  // namespace

void vectorize_loop(Variant& variant, const std::string& name, int lanes) {
  const Analysis& analysis = facts_of(variant);
  const NodePtr body =
      transform_loops(variant.body, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) {
        const std::optional<CountedLoop> counted =
            was == now && was->role == Role::kNone ? as_counted_loop(was) : std::nullopt;
        const bool is_named = counted && name_of_loop(*was, *counted) == name && analysis.loop_number(*was) >= 0;
        return is_named ? vectorized(variant, analysis, was, *counted, pragma, lanes) : nullptr;
      });
  if (body == variant.body) throw MissingLoop(name, "that counts by one to a fixed bound");
  variant.body = body;
}

}  // namespace autotune::rewriter
