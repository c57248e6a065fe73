// spread(n@12,8) or spread(n@12,8,y)
//
//   for (int n = 0; n < count; ++n)   ->   if (the iterations touch other bytes) {
//     out[n * size + i] = f(in[n]);          for (int n = blockIdx.z % 8; n < count; n += 8)
//                                              out[n * size + i] = f(in[n]);
//                                          } else if (blockIdx.z % 8 == 0) { the loop as it was }
//
// The grid gets more blocks, which share each thread's loop. All of them run what comes before it, so that may have no
// effect outside the block, nor read what the loop writes. Nothing may follow the loop, and its iterations must hand
// nothing to each other, in variables or in memory.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/analysis/loops/carried.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/iteration_checks.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_iterations.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;

constexpr int kMostParts = 4096;

// Whether the thread ends after the loop.
bool ends_in(const NodePtr& statement, const NodePtr& loop) {
  if (statement == loop) return true;
  if (statement->is(Kind::kIf)) return ends_in(statement->then_side(), loop) || ends_in(statement->else_side(), loop);
  if (statement->is(Kind::kPragma)) return statement->body() == loop;
  if (!statement->is(Kind::kBlock) && !statement->is(Kind::kSequence)) return false;
  Nodes statements = without_comments(statement->children);
  std::erase_if(statements, [](const NodePtr& each) { return each->is(Kind::kEmpty) || each->is(Kind::kText); });
  if (!statements.empty() && statements.back()->is(Kind::kReturn) && statements.back()->children.empty())
    statements.pop_back();
  return !statements.empty() && ends_in(statements.back(), loop);
}

bool leaves_block(const Access& access) { return access.space != Space::kLocal && access.space != Space::kShared; }

void refuse_effects_outside(const NumberedLoop& loop) {
  for (const Access& access : loop.analysis().accesses) {
    if (access.is_in_loop(loop.number())) continue;
    if (access.writes && leaves_block(access))
      refuse(access.line,
             fmt::format("'{}' is written outside the loop, which each block would do again", name_of(access)));
    for (const Access* inner : loop.accesses()) {
      if (inner->writes && leaves_block(*inner) && access.space != Space::kLocal && may_alias(access, *inner))
        refuse(access.line, fmt::format("the loop may write what is read from '{}' before it", name_of(access)));
    }
  }
}

// Whether a lane's exchange in the loop may meet one that another lane makes in another iteration, or elsewhere.
bool may_pair_apart(const Variant& variant, const NumberedLoop& loop) {
  const NodePtr& node = loop.facts().node;
  return find_skipped_exchange(variant, node) ||
         find_trait(with_replaced(variant.body, node, build::empty()), kWarpExchange);
}

// Lanes that exchange values must run the same iterations, and may pass others through memory.
void refuse_split_warps(const Variant& variant, const NumberedLoop& loop, const IterationChecks& checks) {
  const bool reads_own_results = std::ranges::any_of(loop.accesses(), [&](const Access* read) {
    return read->reads && read->space != Space::kLocal &&
           std::ranges::any_of(loop.accesses(), [&](const Access* other) { return may_conflict(*read, *other); });
  });
  if (reads_own_results || find_warp_barrier(loop.body()) || !checks.conditions().empty() ||
      may_pair_apart(variant, loop))
    refuse_traits(loop.body(), kWarpExchange, "ties the threads together");
}

NodePtr spread_loop(Variant& variant, const NodePtr& node, const NodePtr& part, const NodePtr& parts,
                    const std::string& pragma) {
  const NumberedLoop loop(variant, node, "trip");
  if (!ends_in(variant.body, node)) refuse(node->line, "the thread goes on after the loop");
  refuse_traits(loop.body(), kBarrier | kOwnBlock, "ties the threads together");
  for (const Variable* variable : carried_variables(variant.body, node, loop.body(), loop.accesses()))
    refuse(node->line, fmt::format("one iteration hands '{}' to the next", variable->name));
  refuse_effects_outside(loop);

  const VariablePtr trips = position_variable(variant, "trips", int_type());
  IterationChecks checks(variant, loop, trips);
  checks.require_independent_iterations();
  refuse_split_warps(variant, loop, checks);

  const NodePtr shared = build::loop(build::declaration(loop.trip(), part),
                                     binary(build::value_of(loop.trip()), "<", build::value_of(trips)),
                                     build::assign(build::name(loop.trip()), "+=", parts), loop.body());
  const SharedIterations iterations{trips, checks.conditions(), with_pragma(pragma, build::at(node->line, shared)),
                                    binary(duplicate(part), "==", build::constant(0)), loop.rest()};
  const auto [declarations, work] = iterations.statements(variant, loop);
  return build::block({declarations, work});
}

void apply(const Step& step, Variant& variant) {
  const int count = number_argument(step, 1, 2, kMostParts);
  const int axis = step.arguments.size() > 2 ? axis_argument(step, step.arguments[2]) : 2;
  if (axis == 0) throw InputError(fmt::format("in '{}', the grid grows along y or z", to_string({step})));
  variant.body = body_with_positions(variant);
  refuse_waiting(variant.body);
  refuse_traits(variant.body, kAtomic | kOutput | kClock, "depends on how often, and in which order, it runs");
  find_loops(variant, step.arguments[0]);

  const NodePtr parts = variant.constant("parts", count, int_type());
  const NodePtr block = build::builtin(Builtin::kBlockIdx, axis);
  Positions positions;
  positions.at(axis) = {.block = binary(block, "/", parts),
                        .grid_size = binary(build::builtin(Builtin::kGridDim, axis), "/", parts)};
  variant.body = replace_positions(variant.body, positions, variant.tuned_block());
  variant.rule.spread[axis] = count;

  const NodePtr loop = find_loops(variant, step.arguments[0]).back();
  const VariablePtr part = position_variable(variant, "part", int_type());
  const NodePtr body =
      transform_loops(variant.body, [&](const NodePtr& was, const NodePtr&, const std::string& pragma) {
        // The length is no longer known, which a full unrolling needs.
        return was == loop ? spread_loop(variant, loop, build::value_of(part), parts, pragma == kUnroll ? "" : pragma)
                           : nullptr;
      });
  if (body == variant.body) refuse(loop->line, "the code to change is inside the body of a macro");
  variant.body = build::with_prelude(
      body, {build::comment(
                 fmt::format("{} blocks along {} share the last loop of one of the original's.", count, "xyz"[axis])),
             build::declaration(part, build::cast(int_type(), binary(block, "%", duplicate(parts))))});
}

}  // namespace

const Rewrite kSpread{"spread", "spread(COUNTER@LINE,BLOCKS) or spread(COUNTER@LINE,BLOCKS,y)", 2, 3, apply, false};

}  // namespace autotune::rewriter
