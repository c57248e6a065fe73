// Proposals that take away a block's barriers and shared memory: as they are, by folding it into one warp or one
// thread, by packing such blocks, and by giving threads the shared elements that only they use.
#include <algorithm>
#include <bit>

#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/analysis/memory/ownership.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/latency/unroll.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

constexpr std::uint64_t kMostCopies = 64;
constexpr std::uint64_t kPackedThreads = 128;

Recipe own_element_steps(const Survey& survey) {
  const Variant& variant = survey.variant();
  Recipe steps;
  for (const VariablePtr& array : shared_arrays(variant.body)) {
    if (array->type->bytes > 0 &&
        find_ownership(survey.analysis(), accesses_to(*array, variant.body, survey.analysis()),
                       innermost(*array->type).bytes, survey.tuned_shape().block))
      steps.push_back({"shared-to-local", {array_name(variant, *array)}});
  }
  return steps;
}

// As many blocks as make a usual one, unless that leaves multiprocessors without work.
std::uint64_t blocks_to_pack(const Survey& survey, int axis) {
  const LaunchShape shape = survey.tuned_shape();
  const auto bytes = static_cast<std::uint64_t>(kStaticSharedLimit - spare_shared_bytes(survey.variant()));
  const std::uint64_t that_fit =
      shape.block.volume() == 1 ? kPackedThreads : kStaticSharedLimit / std::max<std::uint64_t>(bytes, 1);
  return std::bit_floor(std::max<std::uint64_t>(
      1, std::min({kPackedThreads / std::bit_ceil(shape.block.volume()), shape.grid.volume() / (2 * kMultiprocessors),
                   std::uint64_t{shape.grid[axis]}, that_fit})));
}

// For a variant whose block is fixed, and at most a warp.
void propose_packs(Survey& survey) {
  const Dim3 grid = survey.tuned_shape().grid;
  const int axis = grid.x >= kWarpSize || grid.x >= grid.y ? 0 : 1;
  survey.propose({{"pack", {std::string(1, "xyz"[axis]), std::to_string(blocks_to_pack(survey, axis))}}},
                 "a block of at most one warp needs only that warp's barriers");
}

// With the elements in private memory, and without.
void propose_packs_both_ways(Survey& survey) {
  const Recipe own = survey.tuned_shape().block.volume() > 1 ? own_element_steps(survey) : Recipe{};
  if (!own.empty()) survey.beyond(own, propose_packs);
  propose_packs(survey);
}

// Merges that leave at most `most` threads, the slowest axes first. Nothing if they would take too many copies.
std::optional<Recipe> folding_steps(Dim3 block, std::uint64_t most) {
  const std::uint64_t threads = block.volume();
  Recipe steps;
  for (int axis = 2; axis >= 0; --axis) {
    unsigned factor = 1;
    while (factor < block[axis] && (block[axis] % factor != 0 || block.volume() / factor > most)) ++factor;
    block[axis] /= factor;
    if (factor > 1) steps.push_back({"merge", {std::string("thread.") + "xyz"[axis], std::to_string(factor)}});
  }
  return threads / block.volume() <= kMostCopies ? std::optional(steps) : std::nullopt;
}

// A private array stays in registers only if its subscripts become constants.
Recipe unrolling_steps(const Survey& survey) {
  Recipe steps;
  for (const auto& [number, loop] : survey.analysis().loops) {
    if (!constant_trips(loop, kWarpSize) || !can_unroll(survey.variant(), *loop.node)) continue;
    if (const Step step = full_unroll_step(loop.node); !has_step_like(steps, step)) steps.push_back(step);
  }
  return steps;
}

void propose_for_fixed_launch(Survey& survey) {
  const LaunchShape shape = survey.tuned_shape();
  if (shape.block.volume() <= kWarpSize) propose_packs_both_ways(survey);
  if (std::ranges::count(survey.recipe(), "merge", &Step::rewrite) > 0) return;
  // With whole axes in a thread, more of the shared elements are its own.
  for (const std::uint64_t threads :
       std::set<std::uint64_t>{kWarpSize, std::min<std::uint64_t>(shape.block.x, kWarpSize)}) {
    const std::optional<Recipe> into_warp = threads > 1 ? folding_steps(shape.block, threads) : std::nullopt;
    if (into_warp && !into_warp->empty()) survey.beyond(*into_warp, propose_packs_both_ways);
  }

  // Its shared memory must fit a thread's registers, and the blocks must be enough to fill the GPU as threads.
  constexpr std::int64_t kMostPrivateBytes = 640;
  const std::optional<Recipe> into_thread = folding_steps(shape.block, 1);
  if (!into_thread || into_thread->empty() || shape.grid.volume() < kResidentThreads / 16 ||
      kStaticSharedLimit - spare_shared_bytes(survey.variant()) > kMostPrivateBytes)
    return;
  const auto propose_unrolled = [](Survey& folded) { folded.beyond(unrolling_steps(folded), propose_packs); };
  survey.beyond(*into_thread, propose_unrolled);
  // What were a warp's neighbouring accesses are then one thread's.
  if (Recipe wide = *into_thread; shape.block.x > 1 && std::has_single_bit(shape.block.x)) {
    wide.back().arguments.emplace_back("adjacent");
    wide.push_back({"vectorize", {"threads"}});
    survey.beyond(wide, propose_unrolled);
  }
}

// Those that make the sizes of the block, of its shared memory and of its parts constants.
Recipe fixing_steps(const Survey& survey) {
  Recipe steps = with_fixed_block(survey, small_argument_steps(survey));
  for (const Step& step : fixed_shared_steps(survey))
    if (!has_step_like(steps, step)) steps.push_back(step);
  return steps;
}

void propose_own_elements(Survey& survey) {
  if (const Recipe steps = own_element_steps(survey); !steps.empty())
    survey.propose(steps, "each thread uses only its own elements of a shared array");
}

}  // namespace

void propose_dropping_barriers(Survey& survey) {
  const Variant& variant = survey.variant();
  if (!survey.knows_launch() || variant.rule.passes_grid() || variant.rule.merged_threads.volume() > 1 ||
      !find_trait(variant.body, kBarrier) || find_trait(variant.body, kWarpExchange | kOwnBlock))
    return;
  // Where threads share an array, the barriers are plainly needed, and a refusal would be no news.
  if (!shared_variables(variant.body).empty()) {
    const Access* exchange = find_exchange(survey.analysis(), survey.tuned_shape().block);
    if (exchange && exchange->space != Space::kGlobal) return;
  }
  const std::optional<Recipe> steps = survey.enabled(with_fixed_block(survey, {{"drop", {"barriers"}}}));
  if (!steps) return;
  survey.propose(*steps, "the threads wait at barriers, but hand nothing to each other");
  survey.beyond(*steps, [](Survey& independent) {
    propose_lane_groups(independent);
    propose_accumulators(independent);
  });
}

void propose_writing_out(Survey& survey) {
  const Variant& variant = survey.variant();
  if (!survey.knows_launch() || variant.rule.passes_grid() || !find_node_or_in_callees(variant.body, is_block_sum))
    return;
  survey.beyond(with_fixed_block(survey, {{"write-out", {"sums"}}}), [](Survey& plain) {
    propose_folds(plain);
    propose_merges(plain);
  });
}

void propose_folds(Survey& survey) {
  const Variant& variant = survey.variant();
  if (!survey.knows_launch() || variant.rule.packed || !find_trait(variant.body, kBarrier) ||
      find_trait(variant.body, kOwnBlock))
    return;
  survey.beyond(fixing_steps(survey), propose_for_fixed_launch);
}

void propose_shared_in_locals(Survey& survey) {
  const Variant& variant = survey.variant();
  if (!survey.knows_launch() || variant.rule.packed || shared_arrays(variant.body).empty()) return;
  survey.beyond(fixing_steps(survey), [](Survey& fixed) {
    propose_own_elements(fixed);
    if (const std::optional<Recipe> split = fixed.variant().rule.shared_bytes ? split_steps(fixed) : std::nullopt)
      fixed.beyond(*split, propose_own_elements);
  });
}

}  // namespace autotune::rewriter
