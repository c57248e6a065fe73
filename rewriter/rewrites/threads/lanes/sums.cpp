// specialize(block,256,1,1) spread-sums(j@12,32), spread-sums(j@12,256,4) or spread-sums(j@12,8,1,warps)
//
//   for (int j = 0; j < n; ++j)   ->   if (lane != 0) sum = -0.0f;
//     sum += x[j];                     for (int trip = lane; trip < trips; trip += 32) sum += x[j + trip];
//   out[i] = sum;                      for (offset = 16, 8, 4, 2, 1) sum += __shfl_xor_sync(group, sum, offset);
//                                      if (lane == 0) out[i] = sum;
//
// A team of threads stands for one of the original's: some lanes, a whole block, or one thread in each of several
// warps. Its members share the named loops, each taking some neighbouring iterations at a time, and then combine what
// they have gathered. That changes the order of sums and products of floats. All other results keep their bits.
//
// Without a fixed block, the threads must be independent, and know only their position in the grid.
//
// An iteration may hand nothing to the next but the parts of reductions, and the loop may leave nothing else behind.
// Where the iterations' accesses turn out to overlap, the leader runs the loop as it was.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <ranges>

#include "rewriter/analysis/cooperation.h"
#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/loops/carried.h"
#include "rewriter/emit/code/iteration_checks.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/normalize/gathering_functions.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/threads/any_block.h"
#include "rewriter/rewrites/threads/lanes/block_team.h"
#include "rewriter/rewrites/threads/lanes/lane_group.h"
#include "rewriter/rewrites/threads/lanes/partial_results.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;
using build::value_of;

constexpr int kLongestRun = 16;

class SharedLoop {
 public:
  // `run` is how many neighbouring iterations a member takes at a time.
  SharedLoop(Variant& variant, const Team& team, const NodePtr& node, int run)
      : variant_(variant),
        team_(team),
        node_(node),
        run_(run),
        loop_(variant, node, "trip"),
        trips_(position_variable(variant, "trips", int_type())),
        reductions_(reductions_in(loop_.body(), *node)) {}

  // `place` counts the iterations of a run.
  NodePtr statement(const VariablePtr& place) const {
    refuse_dependent_iterations();
    IterationChecks checks(variant_, loop_, trips_);
    checks.require_independent_iterations();
    Nodes conditions = checks.conditions();
    conditions.insert(conditions.begin(), binary(value_of(trips_), ">", build::constant(0)));

    const PartialResults partial(variant_, team_, reductions_);
    const NodePtr iteration = partial.with_parts(loop_.body(), reductions_, value_of(loop_.trip()));
    NodePtr work = build::if_else(build::conjunction(conditions), build::block({shared(iteration, place)}),
                                  with_role(build::if_else(team_.is_leader(), alone(partial)), Role::kFallback));
    if (effects_of(loop_.body()).writes_memory) work = build::sequence({team_.meeting(), work, team_.meeting()});
    variant_.reorders |= reductions_.depends_on_order();
    return build::block(
        {loop_.start(), build::declaration(trips_, loop_.trip_count(variant_)), partial.start(), work, partial.end()});
  }

 private:
  void refuse_dependent_iterations() const {
    refuse_traits(node_, kAtomic | kOutput, "must keep its order");
    refuse_traits(node_, kBarrier | kWarpExchange, "ties the iterations together");
    if (effects_of(loop_.start()).writes_memory) refuse(node_->line, "a loop's header stores");
    const Variables gathered = reductions_.variables();
    if (const Variable* carried =
            first_other(carried_variables(variant_.body, node_, loop_.body(), loop_.accesses()), gathered))
      refuse_carried(loop_.body(), *node_, *carried);
    if (const Variable* result = first_other(results_of(variant_.body, node_, loop_.accesses()), gathered))
      refuse(node_->line, fmt::format("the value that the last iteration leaves in '{}' may be used", result->name));
    if (gathered.empty() && !effects_of(loop_.body()).writes_memory) refuse(node_->line, "the loop has no result");
  }

  NodePtr shared(const NodePtr& iteration, const VariablePtr& place) const {
    const VariablePtr& trip = loop_.trip();
    const auto one_at_a_time = [&](const NodePtr& first, const NodePtr& body) {
      return build::at(node_->line,
                       build::loop(build::declaration(trip, first), binary(value_of(trip), "<", value_of(trips_)),
                                   build::assign(build::name(trip), "+=", team_.count()), body));
    };
    if (run_ == 1) return one_at_a_time(team_.member(), iteration);

    const auto length = [&] { return build::constant(run_); };
    const NodePtr in_run = substitute(iteration, trip.get(), binary(value_of(trip), "+", value_of(place)));
    const NodePtr runs =
        build::loop(build::declaration(trip, binary(team_.member(), "*", length())),
                    binary(build::plus(value_of(trip), run_), "<=", value_of(trips_)),
                    build::assign(build::name(trip), "+=", binary(team_.count(), "*", length())),
                    build::block({build::at(node_->line, build::counting_loop(place, length(), in_run))}));
    const NodePtr after_runs = binary(binary(value_of(trips_), "/", length()), "*", length());
    const NodePtr tail = one_at_a_time(binary(after_runs, "+", team_.member()), duplicate(iteration));
    return build::sequence({build::at(node_->line, runs), with_role(tail, Role::kFallback)});
  }

  // The loop as it was, which gathers in the leader's parts.
  NodePtr alone(const PartialResults& partial) const {
    const NodePtr rest = loop_.rest();
    const Reductions own = reductions_in(rest->body(), *rest);
    if (own.variables() != reductions_.variables() || own.selections.size() != reductions_.selections.size())
      refuse(node_->line, "an update of a reduction also steps another variable");
    return partial.with_parts(rest, own, build::constant(0));
  }

  Variant& variant_;
  const Team& team_;
  NodePtr node_;
  int run_;
  NumberedLoop loop_;
  VariablePtr trips_;
  Reductions reductions_;
};

std::unique_ptr<Team> team_for(const Step& step, Variant& variant, int count, const std::set<NodePtr>& loops) {
  if (step.arguments.size() > 3) return std::make_unique<BlockTeam>(variant, count, BlockTeam::Unit::kWarps, loops);
  if (count > kWarpSize) return std::make_unique<BlockTeam>(variant, count, BlockTeam::Unit::kThread, loops);
  return std::make_unique<LaneGroup>(variant, count, loops, LaneGroup::Block::kRoomy);
}

void apply(const Recipe& steps, Variant& variant) {
  const Step& first = steps[0];
  const int count = number_argument(first, 1, 2, LaunchRule::kLargestBlock.x);
  const int run = first.arguments.size() > 2 ? number_argument(first, 2, 1, kLongestRun) : 1;
  if (first.arguments.size() > 3 && first.arguments[3] != "warps") reject_form(first, kSpreadSums.usage);
  const auto is_like_first = [&](const Step& step) {
    return std::ranges::equal(step.arguments | std::views::drop(1), first.arguments | std::views::drop(1));
  };
  if (!std::has_single_bit(static_cast<unsigned>(count)) || !std::ranges::all_of(steps, is_like_first))
    throw InputError("the steps of spread-sums may differ only in their loop, and the threads are a power of two");
  if (first.arguments.size() > 3) required_block(first, variant);

  prepare_for_teams(variant);
  if (!variant.rule.block) {
    refuse_dependent_threads(variant.body, "belongs to a block of the original's shape");
    take_any_block(variant, variant.body);
  }
  const std::set<NodePtr> loops = loops_without_gatherers(variant, targets_of(steps), Gatherers::kAll);
  const std::unique_ptr<Team> team = team_for(first, variant, count, loops);
  std::set<const Node*> shared;
  for (const NodePtr& loop : loops) shared.insert(loop.get());
  const VariablePtr place = build::variable(variant.local_name(kPlaceInRun), int_type());
  variant.body = team->as_kernel(
      with_loops_replaced(team->with_single_stores(variant.body, shared), loops,
                          [&](const NodePtr& loop) { return SharedLoop(variant, *team, loop, run).statement(place); }));
}

}  // namespace

const Rewrite kSpreadSums{.name = "spread-sums",
                          .usage =
                              "spread-sums(COUNTER@LINE,THREADS), spread-sums(COUNTER@LINE,THREADS,RUN) or "
                              "spread-sums(COUNTER@LINE,THREADS,RUN,warps)",
                          .fewest_arguments = 2,
                          .most_arguments = 4,
                          .apply_together = apply,
                          .may_reorder = true};

}  // namespace autotune::rewriter
