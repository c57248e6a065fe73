// Proposals that keep operands close: in registers, and in tiles of shared memory.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/reuse/double_buffer/double_buffer.h"
#include "rewriter/rewrites/reuse/full_tiles.h"
#include "rewriter/rewrites/reuse/stage/operands.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// Its 256 threads can each have the registers for 8 by 8 results.
constexpr Dim3 kSquareBlock{16, 16, 1};

struct Candidate {
  std::string loop;
  std::string operand;
  bool has_own_rows = false;
  bool is_shared_by_all = true;
  bool is_shared_both_ways = false;
};

// The loop whose stageable loads are made most often, if it is long enough to fill tiles.
std::optional<Candidate> best_loop(const Survey& survey, const Dim3& block) {
  constexpr double kLeastIterations = 16;
  Variant variant = survey.variant();
  const Analysis& analysis = facts_of(variant, stageable_body(variant));
  const std::vector<Traffic> traffic = model_traffic(analysis, survey.launch(), variant.rule);
  std::optional<Candidate> best;
  double most_requests = kLeastIterations - 1;
  for (const auto& [number, loop] : analysis.loops) {
    Candidate candidate{stage_name(loop)};
    double requests = 0;
    unsigned own = 0;
    for (const Access* load : stageable_accesses(analysis, number, block)) {
      const auto sampled = std::ranges::find(traffic, load, &Traffic::access);
      if (sampled != traffic.end()) requests = std::max(requests, sampled->requests);
      candidate.operand = name_of(*load);
      candidate.has_own_rows |= sharing_axes(*load, block) == 0;
      candidate.is_shared_by_all &= own_axes(*load, block) == 0;
      const unsigned axes = load->address.dependence().launch_axes() & 3;
      if (axes != 3) own |= axes;
    }
    candidate.is_shared_both_ways = own == 3;
    if (candidate.loop.empty() || requests <= most_requests) continue;
    most_requests = requests;
    best = candidate;
  }
  return best;
}

void propose_for_block(Survey& survey) {
  const Dim3 block = survey.variant().rule.tuned_block(survey.launch().shape.block);
  const std::optional<Candidate> candidate = best_loop(survey, block);
  if (!candidate) return;
  const bool reshapes =
      candidate->is_shared_both_ways && block != kSquareBlock && !find_trait(survey.variant().body, kBarrier);
  Recipe steps = reshapes ? block_shape_steps(survey, kSquareBlock) : with_fixed_block(survey, {});
  const std::uint64_t depth = candidate->is_shared_both_ways ? kSquareBlock.x
                              : candidate->is_shared_by_all  ? block.volume()
                              : block.volume() > 256         ? 8
                                                             : kWarpSize;
  steps.push_back({"stage", {candidate->loop, std::to_string(depth)}});
  survey.propose(steps, candidate->has_own_rows
                            ? "each thread walks a row of its own"
                            : fmt::format("the threads of a block load the same elements of '{}'", candidate->operand));
  survey.beyond(steps, propose_register_tiles);
}

// The loops around a store in which its address stays the same and is also read, the outermost first.
std::vector<const Loop*> loops_around(const Analysis& analysis, const Access& store) {
  const Dependence dependence = store.address.dependence();
  std::vector<const Loop*> loops;
  for (const Control& control : store.context) {
    if (control.loop < 0) continue;
    if (dependence.loops.contains(control.loop)) {
      loops.clear();
      continue;
    }
    const Loop& loop = analysis.loops.at(control.loop);
    bool is_read = false;
    // The compiler keeps a shared element in a register by itself where it can see that nothing overlaps it.
    bool needs_help = store.space == Space::kGlobal;
    for (const Access& other : analysis.accesses) {
      if (!other.is_in_loop(control.loop)) continue;
      is_read |= other.reads && other.address == store.address;
      needs_help |= other.address != store.address && may_alias(store, other);
    }
    if (is_read && needs_help && loop.node->is_loop() && !find_trait(loop.node, kBarrier | kVolatile))
      loops.push_back(&loop);
  }
  return loops;
}

}  // namespace

void propose_accumulators(Survey& survey) {
  const auto is_fallback = [&](const Control& control) {
    return control.loop >= 0 && survey.analysis().loops.at(control.loop).node->role == Role::kFallback;
  };
  std::set<Recipe> tried;
  for (const Access& store : survey.analysis().accesses) {
    if (std::ranges::any_of(store.context, is_fallback)) continue;
    if (!store.writes || !store.object || (store.space != Space::kGlobal && store.space != Space::kShared)) continue;
    for (const Loop* loop : loops_around(survey.analysis(), store)) {
      const std::optional<Recipe> steps = survey.enabled({{"accumulate", {name_of_loop(loop->node)}}});
      if (!steps) continue;
      survey.propose(*steps, fmt::format("each iteration stores to the same element of '{}'", name_of(store)));
      if (tried.insert(*steps).second) {
        survey.beyond(*steps, [](Survey& summed) {
          propose_stages(summed);
          propose_lane_groups(summed);
        });
      }
      break;
    }
  }
}

void propose_stages(Survey& survey) {
  const Recipe& recipe = survey.recipe();
  if (const auto staged = std::ranges::find(recipe, "stage", &Step::rewrite); staged != recipe.end()) {
    const int depth = std::stoi(staged->arguments[1]);
    for (const int other : {depth * 2, depth / 2})
      survey.refine({{"stage", {staged->arguments[0], std::to_string(other)}}},
                    "another depth may suit the GPU better");
    return;
  }
  const auto comes_later = [](const Step& step) {
    return step.rewrite == "merge" || step.rewrite == "vectorize" || step.rewrite == "pack";
  };
  const auto is_tile_loop = [](const Node& node) { return node.is_loop() && find_trait(node.body(), kBarrier); };
  if (std::ranges::any_of(recipe, comes_later) || find_node_or_in_callees(survey.variant().body, is_tile_loop)) return;
  const std::vector<Recipe> remaps = coalescing_steps(survey);
  if (remaps.empty()) return propose_for_block(survey);
  survey.beyond(remaps[0], propose_for_block);
}

void propose_double_buffers(Survey& survey) {
  if (const std::optional<Step> step = double_buffer_step(survey.variant()))
    survey.refine({*step}, "a loop waits at two barriers for each tile");
}

void propose_full_tiles(Survey& survey) {
  if (const std::optional<Step> step = full_tiles_step(survey.variant()))
    survey.refine({*step}, "a loop checks the same bounds for each tile");
}

}  // namespace autotune::rewriter
