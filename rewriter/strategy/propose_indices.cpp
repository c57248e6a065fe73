// Proposals for kernels that take a flat index apart: another order of its digits, and cheaper divisions.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/analysis/threads/warp.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

Step divide_step() { return {"divide", {"arguments"}}; }

// The number of threads from one value of a digit to the next: 12 for `i / 4 / 3`, and for `i / 4 % 3` its period.
std::optional<Index> period_of(const Atom& atom) {
  if (atom.op != Op::kDivide && atom.op != Op::kRemainder) return std::nullopt;
  const Index& divisor = atom.operands[1];
  const Dependence fixed = divisor.dependence();
  if (!(atom.dependence.axes & Dependence::thread(0)) || !fixed.is_same_in_launch() || !fixed.loops.empty() ||
      divisor.terms().size() != 1)
    return std::nullopt;
  const Atom* inner = atom.operands[0].atom();
  if (!inner || inner->op != Op::kDivide) return divisor;
  const std::optional<Index> lower = period_of(*inner);
  return lower ? std::optional(*lower * divisor) : std::nullopt;
}

// `whole / part`, as a step writes it. Empty unless that is a product of a number and arguments.
std::string ratio_text(const KernelInfo& info, const Index& whole, const Index& part) {
  const auto& [factors, number] = *whole.terms().begin();
  std::vector<const Atom*> left = factors;
  const auto& [taken, divisor] = *part.terms().begin();
  for (const Atom* atom : taken) {
    const auto found = std::ranges::find(left, atom);
    if (found == left.end()) return {};
    left.erase(found);
  }
  if (divisor <= 0 || number <= 0 || number % divisor != 0) return {};
  std::vector<std::string> words;
  if (number > divisor || left.empty()) words.push_back(std::to_string(number / divisor));
  for (const Atom* atom : left) words.push_back(atom->op == Op::kParameter ? field_name(info, *atom) : "");
  return std::ranges::count(words, "") > 0 ? "" : fmt::to_string(fmt::join(words, "*"));
}

// The smallest few periods in the indices, by their value, after 1.
std::vector<Index> periods_in(const Survey& survey, const std::vector<Index>& indices) {
  constexpr std::size_t kMostPeriods = 4;
  Warp warp(survey.launch(), survey.variant().rule, 0, Parameters::kFromLaunch);
  std::map<std::int64_t, Index> periods{{1, 1}};
  for (const Index& index : indices) {
    for_each_atom(index, [&](const Atom& atom) {
      if (const std::optional<Index> period = period_of(atom))
        periods.emplace(warp.evaluate(*period).values[0], *period);
    });
  }
  std::vector<Index> smallest;
  for (const auto& [value, period] : periods)
    if (value > 0 && smallest.size() < kMostPeriods) smallest.push_back(period);
  return smallest;
}

// One for each choice of a row and a run among the periods.
std::vector<Step> regroup_steps(const KernelInfo& info, const std::vector<Index>& periods, int rows) {
  std::vector<Step> steps;
  for (auto row = periods.begin(); row != periods.end(); ++row) {
    for (auto run = periods.begin(); run != row; ++run) {
      Step step{"regroup", {ratio_text(info, *row, *run), std::to_string(rows)}};
      if (run != periods.begin()) step.arguments.push_back(ratio_text(info, *run, 1));
      if (std::ranges::count(step.arguments, "") == 0) steps.push_back(step);
    }
  }
  return steps;
}

void propose_for_strides(Survey& survey) {
  constexpr double kLeastGain = 0.85;
  constexpr std::size_t kMostProposals = 3;
  std::vector<Index> addresses;
  for (const Traffic& traffic : survey.traffic())
    if (traffic.access->space == Space::kGlobal && traffic.excess() > 2) addresses.push_back(traffic.access->address);
  const std::vector<Index> periods = periods_in(survey, addresses);
  std::multimap<double, Step> steps;
  for (const int rows : {4, 8, kWarpSize}) {
    for (const Step& step : regroup_steps(survey.variant().kernel->info, periods, rows))
      if (const double cost = survey.relative_cost({step}).value_or(1); cost < kLeastGain) steps.emplace(cost, step);
  }
  for (std::size_t count = 0; const auto& [cost, step] : steps) {
    if (++count > kMostProposals) break;
    const char* reason = "a warp's accesses are strided, and another digit of its flat index has the unit stride";
    survey.propose({step}, reason);
    survey.refine({step, divide_step()}, reason);
  }
}

// A few warps cannot show the model what the lanes' branches cost, so it does not choose here.
void propose_for_branches(Survey& survey) {
  std::vector<Index> conditions;
  for (const auto& [number, loop] : survey.analysis().loops) {
    for (const Control& control : loop.context)
      if (control.loop < 0) conditions.push_back(control.condition);
  }
  for (const Step& step : regroup_steps(survey.variant().kernel->info, periods_in(survey, conditions), kWarpSize))
    survey.propose({step}, "a digit of the flat index sends a warp's lanes into different loops");
}

}  // namespace

void propose_regroupings(Survey& survey) {
  const Variant& variant = survey.variant();
  if (!survey.knows_launch() || variant.rule.is_regrouped ||
      find_trait(variant.body, kBarrier | kWarpExchange | kOwnBlock) ||
      std::ranges::count(survey.recipe(), "merge", &Step::rewrite) > 0)
    return;
  propose_for_strides(survey);
  propose_for_branches(survey);
}

void propose_divisions(Survey& survey) {
  const auto divides = [](const Node& node) {
    return node.is_division() && node.type->is_integral() && !constant_value(node[1]);
  };
  if (survey.knows_launch() && find_node_or_in_callees(survey.variant().body, divides))
    survey.refine({divide_step()}, "the GPU has no instruction for an integer division");
}

}  // namespace autotune::rewriter
