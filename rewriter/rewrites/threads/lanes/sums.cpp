// spread-sums(j@12,32), spread-sums(j@12,256,4), spread-sums(j@12,32,1,keep=8) or spread-sums(j@12,8,1,warps)
//
//   for (int j = 0; j < n; ++j)   ->   if (lane != 0) sum = -0.0f;
//     sum += x[j];                     for (int j = lane; j < n; j += 32) sum += x[j];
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
//
// Across warps, a loop may also fill shared tiles between barriers, as a tiled product does. Each member then has tiles
// of its own.
#include <algorithm>
#include <bit>
#include <memory>
#include <ranges>

#include "rewriter/analysis/loops/tile_loop.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/shared_copies.h"
#include "rewriter/normalize/gathering_functions.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/threads/any_block.h"
#include "rewriter/rewrites/threads/lanes/block_team.h"
#include "rewriter/rewrites/threads/lanes/lane_group.h"
#include "rewriter/rewrites/threads/lanes/shared_loop.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

constexpr int kLongestRun = 16;
constexpr int kMostKept = 64;

struct Settings {
  int threads = 0;
  int run = 1;
  bool is_across_warps = false;
  int kept = 0;
};

Settings settings_of(const Recipe& steps) {
  const Step& first = steps[0];
  Settings settings{.threads = number_argument(first, 1, 2, LaunchRule::kLargestBlock.x)};
  if (first.arguments.size() > 2) settings.run = number_argument(first, 2, 1, kLongestRun);
  for (const std::string& word : first.arguments | std::views::drop(3)) {
    if (word == "warps") {
      settings.is_across_warps = true;
    } else if (word.starts_with(kKeepWord) && settings.run == 1) {
      settings.kept = number_argument({first.rewrite, {word.substr(kKeepWord.size())}}, 0, 1, kMostKept);
    } else {
      reject_form(first, kSpreadSums.usage);
    }
  }
  const auto is_like_first = [&](const Step& step) {
    return std::ranges::equal(step.arguments | std::views::drop(1), first.arguments | std::views::drop(1));
  };
  if (!std::has_single_bit(static_cast<unsigned>(settings.threads)) || !std::ranges::all_of(steps, is_like_first))
    throw InputError("the steps of spread-sums may differ only in their loop, and the threads are a power of two");
  return settings;
}

std::unique_ptr<Team> team_for(const Settings& settings, Variant& variant, const std::set<NodePtr>& loops) {
  const int count = settings.threads;
  if (settings.is_across_warps) return std::make_unique<BlockTeam>(variant, count, BlockTeam::Unit::kWarps, loops);
  if (count > kWarpSize) return std::make_unique<BlockTeam>(variant, count, BlockTeam::Unit::kThread, loops);
  return std::make_unique<LaneGroup>(variant, count, loops, LaneGroup::Block::kRoomy);
}

void apply(const Recipe& steps, Variant& variant) {
  const Settings settings = settings_of(steps);
  if (settings.is_across_warps) required_block(steps[0], variant);
  prepare_for_teams(variant);
  if (!variant.rule.block) {
    refuse_dependent_threads(variant.body, "belongs to a block of the original's shape");
    take_any_block(variant, variant.body);
  }
  const std::set<NodePtr> loops = loops_without_gatherers(variant, targets_of(steps), Gatherers::kAll);
  const std::unique_ptr<Team> team = team_for(settings, variant, loops);
  const std::optional<KeptRows> kept =
      settings.kept > 0 ? std::optional<KeptRows>({variant, loops, settings.kept}) : std::nullopt;
  const Sharing sharing{*team, settings.run, build::variable(variant.local_name(kPlaceInRun), int_type()),
                        kept ? &*kept : nullptr};

  std::set<const Node*> shared;
  for (const NodePtr& loop : loops) shared.insert(loop.get());
  std::map<const Variable*, std::vector<LeadingDimension>> tiles;
  NodePtr body = with_loops_replaced(team->with_single_stores(variant.body, shared), loops, [&](const NodePtr& loop) {
    const SharedLoop parts(variant, sharing, loop);
    if (!settings.is_across_warps || settings.run > 1 || !find_trait(loop, kBarrier)) return parts.statement();
    for (const Variable* tile : refilled_tiles(variant, loop)) tiles[tile] = {{team->count(), team->member_variable()}};
    return parts.statement_with_barriers();
  });
  if (kept) body = build::with_prelude(body, kept->declarations());
  if (!tiles.empty()) {
    Nodes statements = with_shared_copies(body, tiles)->children;
    body = statements.back();
    statements.pop_back();
    if (!statements.empty()) body = build::with_prelude(body, statements);
  }
  variant.body = team->as_kernel(body);
}

}  // namespace

const Rewrite kSpreadSums{
    .name = "spread-sums",
    .usage =
        "spread-sums(COUNTER@LINE,THREADS) or spread-sums(COUNTER@LINE,THREADS,RUN), where warps may "
        "follow RUN, and keep=ELEMENTS a RUN of 1",
    .fewest_arguments = 2,
    .most_arguments = 5,
    .apply_together = apply,
    .may_reorder = true};

}  // namespace autotune::rewriter
