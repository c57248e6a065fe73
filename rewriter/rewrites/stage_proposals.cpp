#include "rewriter/rewrites/stage_proposals.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/warp.h"
#include "rewriter/rewrites/block_shape.h"
#include "rewriter/rewrites/merge_proposals.h"
#include "rewriter/rewrites/remap.h"
#include "rewriter/rewrites/specialize.h"
#include "rewriter/rewrites/stage_operands.h"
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
  const Analysis analysis = analyse(*variant.kernel->function, stageable_body(variant));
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
      const unsigned axes = launch_axes(load->address) & 3;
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
  const bool reshapes = candidate->is_shared_both_ways && block != kSquareBlock;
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

}  // namespace

void propose_stages(Survey& survey) {
  const Recipe& recipe = survey.recipe();
  if (const auto staged = std::ranges::find(recipe, "stage", &Step::rewrite); staged != recipe.end()) {
    const int depth = std::stoi(staged->arguments[1]);
    for (const int other : {depth * 2, depth / 2})
      survey.refine({{"stage", {staged->arguments[0], std::to_string(other)}}},
                    "another depth may suit the GPU better");
    return;
  }
  const auto comes_later = [](const Step& step) { return step.rewrite == "merge" || step.rewrite == "vectorize"; };
  if (std::ranges::any_of(recipe, comes_later) || find_trait(survey.variant().body, kBarrier)) return;
  const std::vector<Recipe> remaps = coalescing_steps(survey);
  if (remaps.empty()) return propose_for_block(survey);
  survey.beyond(remaps[0], propose_for_block);
}

}  // namespace autotune::rewriter
