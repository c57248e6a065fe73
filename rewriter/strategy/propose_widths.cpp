// Proposals that make accesses wider or narrower.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "rewriter/analysis/threads/warp.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/width/scalarize.h"
#include "rewriter/rewrites/width/vectorize/packs.h"
#include "rewriter/rewrites/width/vectorize/vectorize.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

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

bool is_one(const ModelLaunch& launch, const Atom* argument) {
  if (!argument || launch.arguments.empty()) return false;
  const auto& bytes = launch.arguments.at(argument->first);
  std::uint64_t value = 0;
  if (std::cmp_less_equal(argument->second + argument->bytes, bytes.size()) && argument->bytes <= 8)
    std::memcpy(&value, bytes.data() + argument->second, argument->bytes);
  return value == 1;
}

void propose_across_threads(Survey& survey, int axis) {
  const auto is_thread = [&](const Atom& atom) {
    return atom.op == Op::kBuiltin && atom.dependence.axes == Dependence::thread(axis);
  };
  std::vector<const Access*> accesses;
  Step wide{"vectorize", {"threads"}};
  for (const Traffic& traffic : survey.traffic()) {
    const Access& access = *traffic.access;
    if (!access.is_direct || access.space != Space::kGlobal) continue;
    const bool steps_by_element = std::ranges::any_of(access.address.terms(), [&](const auto& term) {
      return term.first.size() == 1 && is_thread(*term.first[0]) && term.second == access.type->bytes;
    });
    const bool does_in_this_launch = is_one(survey.launch(), argument_stride(access, is_thread));
    if (does_in_this_launch) wide.arguments = {"threads", "unit"};
    if (steps_by_element || does_in_this_launch) accesses.push_back(&access);
  }
  for (const int lanes : useful_lane_counts(accesses)) {
    const Dim3 block = survey.variant().rule.tuned_block(survey.launch().shape.block);
    if (block[axis] % lanes != 0 || !std::has_single_bit(static_cast<unsigned>(lanes))) continue;
    const std::string letter(1, "xyz"[axis]);
    Recipe steps{{"merge", {letter, std::to_string(lanes)}}, wide};
    if (find_trait(survey.variant().body, kBarrier)) {
      if (axis > 0 || block.volume() < static_cast<unsigned>(lanes * kWarpSize)) continue;
      steps = with_fixed_block(survey, {{"merge", {"thread.x", std::to_string(lanes), "adjacent"}}, steps[1]});
    }
    survey.propose(steps,
                   fmt::format("neighbouring threads access neighbouring elements of '{}'", name_of(*accesses[0])));
  }
}

}  // namespace

void propose_vectors(Survey& survey) {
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

void propose_scalars(Survey& survey) {
  // The wide accesses that vectorize made are not worth undoing.
  if (survey.variant().helpers.contains("can_pack") || survey.variant().helpers.contains("is_run")) return;
  std::vector<std::string> names;
  for (const Traffic& traffic : survey.traffic()) {
    const std::string name = name_of(*traffic.access);
    if (!vector_of(*traffic.access) || std::ranges::count(names, name) > 0) continue;
    names.push_back(name);
    survey.propose({{"scalarize", {name}}},
                   fmt::format("'{}' is accessed as vectors, which not every GPU prefers", name));
  }
}

}  // namespace autotune::rewriter
