// specialize(block,256,1,1) spread-lanes(k@12,4)
//
//   for (int k = 0; k < n; ++k)   ->   for (; trips >= 4; trips -= 4, k += 4) {
//     sum += expf(x[k]);                 term = expf(x[k + lane]);
//   out[i] = sum;                        for (int trip = 0; trip < 4; ++trip) sum += __shfl_sync(group, term, trip, 4);
//                                      }
//                                      for (; k < n; ++k) sum += expf(x[k]);
//                                      if (lane == 0) out[i] = sum;
//
// Some neighbouring lanes stand for one thread of the original. They share the work of the named loops that needs no
// earlier iteration, and then each does the rest in the original's order, so a sum keeps its bits. Of an integer
// sum, minimum or maximum, each gathers a part. Everywhere else they all compute the same, and only the first stores.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/analysis/definitions.h"
#include "rewriter/emit/code/iteration_checks.h"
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

// The statements that each lane runs for an iteration of its own are added to `shared_work`.
NodePtr shared_loop(Variant& variant, const LaneGroup& lanes, const NodePtr& node, std::set<const Node*>& shared_work) {
  const NumberedLoop loop(variant, node, "trip");
  refuse_traits(loop.body(), kAtomic | kOutput, "must keep its order");
  refuse_traits(loop.body(), kBarrier, "ties the iterations together");
  const VariablePtr trips = build::variable(variant.local_name("trips"), int_type());
  IterationChecks checks(variant, loop, trips);
  checks.require_independent_iterations();
  const SplitIteration parts = split_iteration(
      variant, loop, [&](const VariablePtr& term) { return passed(variant, lanes, term, loop.trip()); });

  const Reductions integers{.integers = parts.reductions};
  const PartialResults partial(variant, lanes, integers);
  const NodePtr free = partial.with_parts(build::sequence(parts.free), integers, nullptr);
  const NodePtr own = build::block({duplicate(substitute(free, loop.trip().get(), lanes.member()))});
  if (!mention_of(free, *loop.trip())) refuse(node->line, "all the loop's work depends on earlier iterations");
  shared_work.insert(own.get());
  const NodePtr in_order =
      parts.ordered.empty()
          ? build::empty()
          : with_pragma(kUnroll, build::counting_loop(loop.trip(), lanes.count(), build::body(parts.ordered)));
  const NodePtr has_batch = binary(build::value_of(trips), ">=", lanes.count());
  NodePtr batches =
      build::at(node->line,
                build::loop(build::empty(), has_batch, build::assign(build::name(trips), "-=", lanes.count()),
                            build::block({build::sequence(parts.terms), own, in_order, loop.advance(lanes.count())})));
  if (effects_of(own).writes_memory) batches = build::sequence({lanes.meeting(), batches, lanes.meeting()});
  batches = build::sequence({partial.start(), batches, partial.end()});
  if (Nodes conditions = checks.conditions(); !conditions.empty()) {
    conditions.insert(conditions.begin(), duplicate(has_batch));
    batches = build::if_else(build::conjunction(conditions), build::block({batches}));
  }
  const NodePtr count = loop.trip_count(variant, NumberedLoop::Bounds::kCheckedByHost);
  return build::block({loop.start(), build::declaration(trips, count), batches, loop.rest()});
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
