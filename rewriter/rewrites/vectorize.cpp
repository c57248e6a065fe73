// merge(x,4) vectorize(threads), vectorize(j@12,4), vectorize(statements) or merge(block.x,4) vectorize(tile)
//
// Accesses to neighbouring elements become 8- or 16-byte ones: see packs.h. The emitted code checks alignment and
// overlap, and otherwise takes a scalar path, which also does the tail.
#include "rewriter/rewrites/vectorize.h"

#include <fmt/format.h>

#include <bit>

#include "rewriter/analysis/warp.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/loops.h"
#include "rewriter/rewrites/packs.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/specialize.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

constexpr int kMostLanes = 16;

void require_lanes(int lanes) {
  if (lanes > kMostLanes || !std::has_single_bit(static_cast<unsigned>(lanes)))
    throw InputError(fmt::format("vectorize needs 2, 4, 8 or 16 lanes, not {}", lanes));
}

void apply(const Step& step, Variant& variant) {
  if (step.arguments == std::vector<std::string>{"statements"}) return vectorize_statements(variant);
  if (step.arguments.size() == 2) {
    const int lanes = number_argument(step, 1, 2, kMostLanes);
    require_lanes(lanes);
    return vectorize_loop(variant, step.arguments[0], lanes);
  }
  if (step.arguments[0] != "threads") return vectorize_shared(variant, *shared_array_argument(step, variant));
  const LaunchRule& rule = variant.rule;
  if (rule.merged.volume() * rule.merged_threads.volume() == 1)
    throw InputError("vectorize(threads) needs a merge step, such as merge(x,4)");
  for (int axis = 0; axis < 3; ++axis) require_lanes(static_cast<int>(rule.merged[axis] * rule.merged_threads[axis]));
  vectorize_threads(variant);
}

void propose_along_loops(Survey& survey) {
  for (const auto& [number, loop] : survey.analysis().loops) {
    const std::vector<const Access*> accesses = unit_stride_accesses(survey.analysis(), number);
    if (accesses.empty() || loop.node->is(Kind::kCopies) || loop.node->role != Role::kNone) continue;
    const std::optional<CountedLoop> counted = as_counted_loop(loop.node);
    if (!counted) {
      survey.report_refusal(loop.node->line, "the loop does not count by one to a bound that stays the same");
      continue;
    }
    for (const int lanes : useful_lane_counts(accesses)) {
      survey.propose({{"vectorize", {name_of_loop(*loop.node, *counted), std::to_string(lanes)}}},
                     fmt::format("a thread walks through '{}' one element at a time", name_of(*accesses[0])));
    }
  }
}

void propose_across_threads(Survey& survey, int axis) {
  std::vector<const Access*> accesses;
  for (const Traffic& traffic : survey.traffic()) {
    const Access& access = *traffic.access;
    const bool steps_by_element = std::ranges::any_of(access.address.terms(), [&](const auto& term) {
      return term.first.size() == 1 && term.first[0]->op == Op::kBuiltin &&
             term.first[0]->dependence.axes == Dependence::thread(axis) && term.second == access.type->bytes;
    });
    if (access.is_direct && access.space == Space::kGlobal && steps_by_element) accesses.push_back(&access);
  }
  for (const int lanes : useful_lane_counts(accesses)) {
    const Dim3 block = survey.variant().rule.tuned_block(survey.launch().shape.block);
    if (block[axis] % lanes != 0 || !std::has_single_bit(static_cast<unsigned>(lanes))) continue;
    const std::string letter(1, "xyz"[axis]);
    Recipe steps{{"merge", {letter, std::to_string(lanes)}}, {"vectorize", {"threads"}}};
    if (find_trait(survey.variant().body, kBarrier)) {
      if (axis > 0 || block.volume() < static_cast<unsigned>(lanes * kWarpSize)) continue;
      steps = with_fixed_block(survey, {{"merge", {"thread.x", std::to_string(lanes), "adjacent"}}, steps[1]});
    }
    survey.propose(steps,
                   fmt::format("neighbouring threads access neighbouring elements of '{}'", name_of(*accesses[0])));
  }
}

void propose(Survey& survey) {
  for (int axis = 0; axis < 3; ++axis) {
    // Only the innermost axis of the copies is packed.
    const LaunchRule& rule = survey.variant().rule;
    const bool is_free = rule.merged[axis] == 1 && rule.merged_blocks[axis] == 1 && rule.merged_threads.volume() == 1;
    if (is_free && (axis == 0 || !rule.passes_grid())) propose_across_threads(survey, axis);
  }
  propose_along_loops(survey);
  if (const Access* access = first_access_in_run(survey.analysis()))
    survey.propose({{"vectorize", {"statements"}}},
                   fmt::format("a thread accesses neighbouring elements of '{}' one by one", name_of(*access)));
}

}  // namespace

const Rewrite kVectorize{
    "vectorize", "vectorize(threads), vectorize(statements), vectorize(SHARED_ARRAY) or vectorize(COUNTER@LINE,LANES)",
    1,           2,
    propose,     apply};

}  // namespace autotune::rewriter
