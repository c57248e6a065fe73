// specialize(block,256,1,1) spread-lanes(k@12,4)
//
//   for (int k = 0; k < n; ++k)   ->   for (int trips = 0; trips < n; trips += 4) {
//     sum += expf(x[k]);                 if (trips + lane < n) term = expf(x[trips + lane]);
//   out[i] = sum;                        for (int turn = 0; turn < 4; ++turn) {
//                                          const float term_in_turn = __shfl_sync(group, term, turn, 4);
//                                          if (trips + turn < n) sum += term_in_turn;
//                                        }
//                                      }
//                                      if (lane == 0) out[i] = sum;
//
// Some neighbouring lanes stand for one thread of the original. They share the work of the named loops that needs no
// earlier iteration, and then each does the rest in the original's order, so a sum keeps its bits. Of an integer
// sum, minimum or maximum, each gathers a part. Everywhere else they all compute the same, and only the first stores.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include <map>
#include "rewriter/analysis/definitions.h"
#include "rewriter/emit/code/iteration_checks.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_iterations.h"
#include "rewriter/normalize/gathering_functions.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/threads/lanes/lane_group.h"
#include "rewriter/rewrites/threads/lanes/partial_results.h"
#include "rewriter/rewrites/threads/lanes/terms.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;

std::string struct_shuffle(Variant& variant) {
  return variant.helper("shuffle_words", [](const std::string& name) {
    return fmt::format(
        "// __shfl_sync for a struct.\n"
        "template <class @T>\n"
        "__device__ __forceinline__ T {}(unsigned @group, T @value, int @lane, int @lanes) {{\n"
        "  unsigned @words[sizeof(T) / 4];\n"
        "  memcpy(words, &value, sizeof(T));\n"
        "  for (unsigned& @word : words) word = __shfl_sync(group, word, lane, lanes);\n"
        "  memcpy(&value, words, sizeof(T));\n"
        "  return value;\n"
        "}}",
        name);
  });
}

NodePtr passed(Variant& variant, const LaneGroup& lanes, const VariablePtr& term, const VariablePtr& trip) {
  Nodes arguments{lanes.mask(), build::value_of(term), build::value_of(trip), lanes.count()};
  if (term->type->is_arithmetic()) return shuffled("__shfl_sync", std::move(arguments));
  return build::call(struct_shuffle(variant), std::move(arguments), term->type, kWarpExchange);
}

// Where the counter and what steps with it end, for those that outlive the loop.
NodePtr final_values(const NumberedLoop& loop, const NodePtr& count) {
  Nodes statements = build::flat_statements(loop.advance(count));
  std::erase_if(statements, [&](const NodePtr& statement) {
    return std::ranges::all_of(effects_of(statement).writes, [&](const Variable* variable) {
      return find_node(loop.start(), [&](const Node& node) { return node.declares(*variable); }) != nullptr;
    });
  });
  return build::sequence(statements);
}

// The loop in which each lane has iterations of its own is added to `shared_work`.
NodePtr shared_loop(Variant& variant, const LaneGroup& lanes, const NodePtr& node, std::set<const Node*>& shared_work) {
  const NumberedLoop loop(variant, node, "trip");
  refuse_traits(loop.body(), kAtomic | kOutput, "must keep its order");
  refuse_traits(loop.body(), kBarrier, "ties the iterations together");
  const VariablePtr done = build::variable(variant.local_name("trips"), int_type());
  const VariablePtr count = position_variable(variant, "iterations", int_type());
  IterationChecks checks(variant, loop, count);
  checks.require_independent_iterations();

  // The compiler moves no shuffle out of a branch, and one in a branch would wait for the sum before it.
  Nodes shuffles;
  std::map<VariablePtr, VariablePtr> received;
  const VariablePtr turn = build::variable(variant.local_name("turn"), int_type());
  const SplitIteration parts = split_iteration(variant, loop, [&](const VariablePtr& term) {
    if (!received.contains(term)) {
      received[term] = position_variable(variant, term->name + "_in_turn", term->type);
      shuffles.push_back(build::declaration(received[term], passed(variant, lanes, term, turn)));
    }
    return build::value_of(received[term]);
  });

  const auto exact = loop.exact_count(variant, NumberedLoop::Bounds::kCheckedByHost);
  const bool has_whole_rounds = exact && constant_value(exact->value).value_or(1) % *lanes.count()->value == 0;
  const auto for_iteration = [&](const NodePtr& offset, const NodePtr& work) {
    const NodePtr trip = binary(build::value_of(done), "+", offset);
    const NodePtr numbered = build::block({duplicate(substitute(work, loop.trip().get(), trip))});
    return has_whole_rounds ? numbered : build::if_else(binary(duplicate(trip), "<", build::value_of(count)), numbered);
  };
  const Reductions integers{.integers = parts.reductions};
  const PartialResults partial(variant, lanes, integers);
  const NodePtr free = partial.with_parts(build::sequence(parts.free), integers, nullptr);
  if (!mention_of(free, *loop.trip())) refuse(node->line, "all the loop's work depends on earlier iterations");
  const NodePtr own = for_iteration(lanes.member(), free);
  const NodePtr in_turn =
      build::block({build::sequence(shuffles), for_iteration(build::value_of(turn), build::sequence(parts.ordered))});
  const NodePtr in_order =
      parts.ordered.empty() ? build::empty() : with_pragma(kUnroll, build::counting_loop(turn, lanes.count(), in_turn));
  NodePtr rounds = build::at(node->line, build::loop(build::declaration(done, build::constant(0)),
                                                     binary(build::value_of(done), "<", build::value_of(count)),
                                                     build::assign(build::name(done), "+=", lanes.count()),
                                                     build::block({build::sequence(parts.terms), own, in_order})));
  if (effects_of(own).writes_memory) rounds = build::sequence({lanes.meeting(), rounds, lanes.meeting()});
  rounds = build::sequence({partial.start(), rounds, partial.end(), final_values(loop, build::value_of(count))});
  const auto [declarations, work] =
      SharedIterations{count, checks.conditions(), rounds, nullptr, loop.rest()}.statements(variant, loop);
  visit(work, [&](const NodePtr& each) {
    if (each->is_loop() && find_node(each->start(), [&](const Node& part) { return part.declares(*done); }))
      shared_work.insert(each.get());
  });
  return build::block({declarations, work});
}

void apply(const Recipe& steps, Variant& variant) {
  const int count = number_argument(steps[0], 1, 2, kWarpSize);
  required_block(steps[0], variant);
  if (!std::has_single_bit(static_cast<unsigned>(count)) ||
      std::ranges::any_of(steps, [&](const Step& step) { return step.arguments[1] != steps[0].arguments[1]; }))
    throw InputError("the steps of spread-lanes must all have one number of lanes, which is a power of two");

  prepare_for_teams(variant);
  const std::set<NodePtr> loops = loops_without_gatherers(variant, targets_of(steps), Gatherers::kLong);
  LaneGroup lanes(variant, count, loops, LaneGroup::Block::kKept);
  std::set<const Node*> shared_work;
  const NodePtr body = with_loops_replaced(
      variant.body, loops, [&](const NodePtr& loop) { return shared_loop(variant, lanes, loop, shared_work); });
  variant.body = lanes.as_kernel(lanes.with_single_stores(body, shared_work));
}

}  // namespace

const Rewrite kSpreadLanes{.name = "spread-lanes",
                           .usage = "spread-lanes(COUNTER@LINE,LANES)",
                           .fewest_arguments = 2,
                           .most_arguments = 2,
                           .apply_together = apply};

}  // namespace autotune::rewriter
