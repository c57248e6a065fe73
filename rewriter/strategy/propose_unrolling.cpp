// Which loops are worth unrolling.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "rewriter/model/sampling.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/latency/unroll.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// In nodes. The compiler unrolls a loop of known length unasked up to about the first, and compiles slowly beyond the
// second.
constexpr double kUnrolledUnasked = 400;
constexpr double kLargestUnrolled = 20000;

struct HotLoop {
  const Loop* loop;
  double trips = 0;  // of one run
  double work = 0;   // nodes that a warp runs in it
  double size = 0;   // in nodes
  bool loads_globals = false;
};

// A loop that is unrolled, or will be, counts as straight code.
bool is_unrolled(const Variant& variant, const Loop& loop) {
  constexpr std::int64_t kSurelyUnrolled = 4;
  const std::optional<std::int64_t> trips = constant_trips(loop);
  return loop.node->is(Kind::kCopies) || (trips && (*trips <= kSurelyUnrolled || !can_unroll(variant, *loop.node)));
}

std::vector<HotLoop> innermost_loops(const Survey& survey) {
  const Analysis& analysis = survey.analysis();
  std::set<int> outer;
  for (const auto& [number, loop] : analysis.loops) {
    if (is_unrolled(survey.variant(), loop) || loop.node->role == Role::kFallback) continue;
    for (const Control& control : loop.context) outer.insert(control.loop);
  }
  Sampler sampler(analysis, survey.launch(), survey.variant().rule, Parameters::kFromLaunch);

  std::vector<HotLoop> loops;
  for (const auto& [number, loop] : analysis.loops) {
    if (outer.contains(number) || is_unrolled(survey.variant(), loop) || !can_unroll(survey.variant(), *loop.node))
      continue;
    std::vector<Control> inside = loop.context;
    inside.push_back({.condition = loop.condition, .loop = number});
    const double iterations = sampler.runs(inside);
    if (iterations == 0) continue;
    HotLoop hot{.loop = &loop, .trips = iterations / sampler.runs(loop.context)};
    visit_with_callees(loop.node, [&](const Node&) { ++hot.size; });
    hot.work = iterations * hot.size;
    hot.loads_globals = std::ranges::any_of(analysis.accesses, [&](const Access& access) {
      return access.is_in_loop(number) && access.reads && access.space == Space::kGlobal;
    });
    loops.push_back(hot);
  }
  std::ranges::sort(loops, {}, [](const HotLoop& hot) { return std::pair(-hot.work, hot.loop->counter->age); });
  return loops;
}

std::vector<HotLoop> hottest_loops(const Survey& survey) {
  constexpr std::size_t kMostLoops = 2;
  constexpr double kLeastShare = 0.2;
  std::vector<HotLoop> loops = innermost_loops(survey);
  while (loops.size() > kMostLoops || (!loops.empty() && loops.back().work < kLeastShare * loops.front().work))
    loops.pop_back();
  return loops;
}

}  // namespace

std::vector<std::string> hot_loop_names(const Survey& survey) {
  std::vector<std::string> names;
  for (const HotLoop& hot : hottest_loops(survey))
    if (hot.trips >= 4 && 8 * hot.size <= kLargestUnrolled) names.push_back(name_of_loop(hot.loop->node));
  return names;
}

Step full_unroll_step(const NodePtr& loop) { return {"unroll", {name_of_loop(loop), "full"}}; }

std::optional<Step> hot_loop_unroll_step(const Survey& survey) {
  const std::vector<HotLoop> loops = innermost_loops(survey);
  if (loops.empty() || !constant_trips(*loops[0].loop) || loops[0].trips * loops[0].size > kLargestUnrolled)
    return std::nullopt;
  return full_unroll_step(loops[0].loop->node);
}

void propose_unrolling(Survey& survey) {
  constexpr int kFactor = 8;
  for (const HotLoop& hot : hottest_loops(survey)) {
    const NodePtr& node = hot.loop->node;
    const double whole = hot.trips * hot.size;
    if (constant_trips(*hot.loop) && whole <= kLargestUnrolled) {
      if (whole > kUnrolledUnasked) survey.propose({full_unroll_step(node)}, "a hot loop has a constant length");
      continue;
    }
    // Loads do not move up across a barrier or an exit.
    const Effects effects = effects_of(node->body());
    if (!hot.loads_globals || effects.breaks || effects.returns || (effects.traits & kBarrier)) continue;
    for (const int factor : {kFactor, 2 * kFactor}) {
      if (hot.trips >= 2 * factor && factor * factor * hot.size <= 2 * kLargestUnrolled)
        survey.propose({{"unroll", {name_of_loop(node), std::to_string(factor)}}},
                       "a hot loop could have more loads in flight");
    }
  }
}

}  // namespace autotune::rewriter
