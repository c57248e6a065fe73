// Branches and loops that split a warp.
#include <fmt/format.h>

#include <bit>
#include <map>
#include <set>

#include "rewriter/model/findings/excerpt.h"
#include "rewriter/model/findings/findings.h"

namespace autotune::rewriter {
namespace {

// One side of a branch, or a loop's body.
struct Side {
  std::vector<Control> context;  // that ends in its condition
  double operations = 0;         // of all code under it
  double runs = 0;
  double splits = 0;  // runs that leave some lanes out
  double lanes = 0;   // summed over the runs, as is the next
  double offered_lanes = 0;

  double idle_operations() const { return runs > 0 ? operations * (1 - lanes / offered_lanes) : 0; }
};

// By the number of the branch or loop, and then by whether it is the else.
using Sides = std::map<int, std::map<bool, Side>>;

Sides sides_in(const Workload& workload) {
  Sides sides;
  for (const StretchLoad& load : workload.stretches) {
    const std::vector<Control>& context = load.stretch->context;
    for (auto control = context.begin(); control != context.end() && load.runs > 0; ++control) {
      if (control->branch < 0 && control->loop < 0) continue;
      if (!(control->condition.dependence().axes & Dependence::kThreads)) continue;
      Side& side = sides[std::max(control->branch, control->loop)][control->is_else];
      if (side.context.empty()) side.context.assign(context.begin(), control + 1);
      side.operations += load.operations();
    }
  }
  return sides;
}

// `chosen` is a switch's value. Its cases are taken to be equally long.
void sample(Sampler& sampler, const Index* chosen, Side& side) {
  sampler.sample({.context = side.context}, [&](const Request& request) {
    std::set<std::int64_t> cases;
    if (chosen) {
      const Lanes values = request.warp.evaluate(*chosen);
      for (LaneMask rest = request.active; rest != 0; rest &= rest - 1)
        cases.insert(values.values[std::countr_zero(rest)]);
    }
    const double runs = request.weight * sampler.warps();
    side.runs += runs;
    side.splits += request.active != request.offered || cases.size() > 1 ? runs : 0;
    side.lanes += runs * std::popcount(request.active) / std::max(1.0, static_cast<double>(cases.size()));
    side.offered_lanes += runs * std::popcount(request.offered);
  });
}

class Judge {
 public:
  Judge(Workload& workload, int number, std::map<bool, Side>& sides) : workload_(workload), sides_(sides) {
    const Analysis& analysis = workload.analysis;
    if (const auto branch = analysis.branches.find(number); branch != analysis.branches.end()) {
      const Node& node = *branch->second.node;
      test_ = node[0];
      value_ = branch->second.value;
      noun_ = node.is(Kind::kSwitch) ? "switch" : "branch";
      is_operator_ = !node.is_statement();
    } else {
      test_ = (*analysis.loops.at(number).node)[1];
      value_ = analysis.loops.at(number).condition;
    }
    for (auto& [is_else, side] : sides) {
      sample(workload.sampler, noun_ == "switch" ? &value_ : nullptr, side);
      operations_ += side.operations;
      if (side.runs > 0) longest_ = std::max(longest_, side.operations / side.runs);
    }
  }

  std::optional<Finding> finding() const {
    const std::string unknown = workload_.why_scattered(value_);
    return unknown.empty() ? known() : open(unknown);
  }

 private:
  // In operations. The compiler turns less into a select or a few predicated instructions.
  static constexpr double kShort = 8;

  std::optional<Finding> open(const std::string& unknown) const {
    if (longest_ < 2 * kShort || operations_ < 0.25 * workload_.operations) return std::nullopt;
    Finding finding = make(operations_ / 2, fmt::format("this {} may split warps: the condition {}", noun_, unknown));
    finding.is_open = true;
    finding.advice = "If the work can be reordered, give the lanes of a warp items that take the same way.";
    return finding;
  }

  std::optional<Finding> known() const {
    double idle = 0;
    double splits = 0;
    double lanes = 0;
    double runs = 0;
    for (const auto& [is_else, side] : sides_) {
      idle += side.idle_operations();
      splits = std::max(splits, side.splits);
      lanes += side.lanes;
      runs += side.runs;
    }
    // `if (lane == 0) out[row] = sum` is how a result is stored.
    const bool is_one_lanes_errand = sides_.size() == 1 && lanes < 1.5 * runs && longest_ < 2 * kShort;
    const bool is_select = longest_ < kShort && is_operator_;
    if (idle < 0.05 * workload_.operations || is_one_lanes_errand || is_select) return std::nullopt;

    const double share = std::min(1.0, splits / (noun_ == "loop" ? runs : arrivals()));
    if (share < 0.2) return std::nullopt;
    Finding finding = make(
        idle,
        noun_ == "loop"
            ? fmt::format("lanes leave this loop at different times: {:.0f}% of its iterations run with part of a warp",
                          100 * share)
            : fmt::format("this {} splits the warp in {:.0f}% of its runs", noun_, 100 * share));
    finding.cause += fmt::format(
        " Here {} of 32 lanes are active on average, in code that is about {:.0f}% of the kernel's instructions.",
        ratio_text(lanes / runs), 100 * operations_ / workload_.operations);
    finding.advice = noun_ == "loop"
                         ? "Give the lanes of a warp equally long work, or let them share each long item."
                         : "Number the work so that a warp's 32 lanes take the same way: put the threads that "
                           "agree next to each other.";
    return finding;
  }

  double arrivals() const {
    std::vector<Control> before = sides_.begin()->second.context;
    before.pop_back();
    return workload_.sampler.runs(before) * workload_.sampler.warps();
  }

  Finding make(double idle_operations, const std::string& message) const {
    const Excerpt where = excerpt_of(test_, test_->line);
    const std::string name = where.length > 1 ? where.line.substr(where.column - 1, where.length) : noun_;
    return {.kind = Finding::Kind::kBranchDivergence,
            .sites = {{where, name, message}},
            .cause =
                "A warp runs one instruction at a time. Where its lanes disagree, it takes each way in turn while the "
                "other lanes idle.",
            .waste = idle_operations * kOperationWork,
            .part = idle_operations / workload_.operations};
  }

  Workload& workload_;
  const std::map<bool, Side>& sides_;
  NodePtr test_;
  Index value_;
  std::string noun_ = "loop";
  bool is_operator_ = false;
  double operations_ = 0;
  double longest_ = 0;  // the operations in one run of a side
};

}  // namespace

void judge_branches(Workload& workload, Findings& findings) {
  // A function that is called twice has its branches twice.
  std::map<std::pair<Place, int>, Finding> by_place;
  for (auto& [number, sides] : sides_in(workload)) {
    const std::optional<Finding> found = Judge(workload, number, sides).finding();
    if (!found) continue;
    const Excerpt& where = found->sites.front().where;
    const auto [known, is_new] = by_place.try_emplace({where.place, where.column}, *found);
    if (is_new) continue;
    known->second.waste += found->waste;
    known->second.part += found->part;
  }
  for (auto& [place, finding] : by_place) findings.add(std::move(finding));
}

}  // namespace autotune::rewriter
