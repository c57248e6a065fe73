// unroll(k@12,8) or unroll(k@12,full)
//
//   for (int k = 0; k < n; ++k)   ->   #pragma unroll 8
//                                      for (int k = 0; k < n; ++k)
//
// The compiler unrolls by four at most where it does not know the length, and not at all where it finds the body large.
// A pragma changes no result, so nothing must hold.
#include "rewriter/rewrites/unroll.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/sampling.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/function_changes.h"
#include "rewriter/rewrites/loops.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

constexpr int kLargestFactor = 256;

// In nodes. The compiler unrolls a loop of known length unasked up to about the first, and compiles slowly beyond the
// second.
constexpr double kUnrolledUnasked = 400;
constexpr double kLargestUnrolled = 20000;

// Another pragma, or an attribute, would be lost.
bool is_replaceable(const std::string& pragma) {
  return pragma.empty() || (pragma.find("unroll") != std::string::npos && pragma.find('\n') == std::string::npos);
}

void apply(const Step& step, Variant& variant) {
  const std::string wanted = step.arguments[1] == "full"
                                 ? kUnroll
                                 : fmt::format("{} {}", kUnroll, number_argument(step, 1, 1, kLargestFactor));
  bool is_found = false;
  const NodePtr before = variant.body;
  change_functions(variant, "unrolled", [&](const Function&, const NodePtr& body) {
    const std::set<const Node*> unused = fallback_nodes(body);
    return transform_loops(body, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) -> NodePtr {
      if (unused.contains(was.get()) || name_of_loop(was) != step.arguments[0]) return nullptr;
      if (!is_replaceable(pragma)) refuse(was->line, "the loop has another pragma or an attribute");
      is_found = true;
      return pragma == wanted ? nullptr : with_pragma(wanted, now);
    });
  });
  if (!is_found) refuse({}, fmt::format("there is no loop {} outside a macro", step.arguments[0]));
  if (variant.body == before) refuse({}, fmt::format("the loop {} has that pragma already", step.arguments[0]));
  variant.reliance = Reliance::kNone;
}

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

void propose(Survey& survey) {
  constexpr std::size_t kMostLoops = 2;
  constexpr double kLeastShare = 0.2;
  constexpr int kFactor = 8;

  const std::vector<HotLoop> loops = innermost_loops(survey);
  for (std::size_t rank = 0; rank < std::min(kMostLoops, loops.size()); ++rank) {
    const HotLoop& hot = loops[rank];
    const NodePtr& node = hot.loop->node;
    if (hot.work < kLeastShare * loops[0].work) break;
    const double whole = hot.trips * hot.size;
    if (constant_trips(*hot.loop) && whole <= kLargestUnrolled) {
      if (whole > kUnrolledUnasked) survey.propose({full_unroll_step(node)}, "a hot loop has a constant length");
      continue;
    }
    // Loads do not move up across a barrier or an exit.
    const Effects effects = effects_of(node->loop_body());
    if (!hot.loads_globals || effects.breaks || effects.returns || (effects.traits & kBarrier)) continue;
    for (const int factor : {kFactor, 2 * kFactor}) {
      if (hot.trips >= 2 * factor && factor * factor * hot.size <= 2 * kLargestUnrolled)
        survey.propose({{"unroll", {name_of_loop(node), std::to_string(factor)}}},
                       "a hot loop could have more loads in flight");
    }
  }
}

}  // namespace

Step full_unroll_step(const NodePtr& loop) { return {"unroll", {name_of_loop(loop), "full"}}; }

std::optional<Step> hot_loop_unroll_step(const Survey& survey) {
  const std::vector<HotLoop> loops = innermost_loops(survey);
  if (loops.empty() || !constant_trips(*loops[0].loop) || loops[0].trips * loops[0].size > kLargestUnrolled)
    return std::nullopt;
  return full_unroll_step(loops[0].loop->node);
}

bool can_unroll(const Variant& variant, const Node& loop) {
  const auto is_pragma = [&](const Node& node) { return node.is(Kind::kPragma) && node[0].get() == &loop; };
  const NodePtr pragma = find_node_or_in_callees(variant.body, is_pragma);
  if (pragma && (pragma->text == kUnroll || !is_replaceable(pragma->text) || !has_text(pragma))) return false;
  // A loop in a function that a rewrite wrote has no line.
  return loop.is_loop() && loop.line.file && (!loop.parsed || loop.span);
}

const Rewrite kUnrollLoop{"unroll", "unroll(COUNTER@LINE,FACTOR) or unroll(COUNTER@LINE,full)", 2, 2, propose, apply};

}  // namespace autotune::rewriter
