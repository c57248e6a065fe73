#include "rewriter/proposals.h"

#include <algorithm>
#include <map>

#include "rewriter/deadline.h"
#include "rewriter/print/patch.h"
#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {
namespace {

class Collector : public Survey {
 public:
  Collector(const ParsedKernel& kernel, const Recipe& base, const ModelLaunch& launch)
      : base_(base),
        launch_(launch),
        variant_(apply_recipe(kernel, base)),
        analysis_(analyse(*kernel.function, variant_.body)),
        traffic_(model_traffic(analysis_, launch, variant_.rule)),
        cost_(modelled_cost(analysis_, launch, variant_.rule)) {}

  Proposals collect(const std::set<std::string>& silent) {
    for (const Rewrite* rewrite : all_rewrites()) {
      if (!silent.contains(std::string(rewrite->name))) ask(*rewrite);
    }
    for (auto& [cost, proposal] : by_cost_) result_.proposals.push_back(std::move(proposal));
    return std::move(result_);
  }

  const Recipe& recipe() const override { return base_; }
  const Variant& variant() const override { return variant_; }
  const Analysis& analysis() const override { return analysis_; }
  const std::vector<Traffic>& traffic() const override { return traffic_; }
  const ModelLaunch& launch() const override { return launch_; }

  std::optional<Variant> with(const Recipe& steps) override {
    if (std::ranges::any_of(steps, [&](const Step& step) { return has_step_like(base_, step); })) return std::nullopt;
    std::optional<Variant> extended;
    attempt([&] {
      Variant result = apply_recipe(*variant_.kernel, joined(steps));
      print_slice(result);
      if (result.rule.apply(launch_.shape)) extended = std::move(result);
    });
    return extended;
  }

  void attempt(const std::function<void()>& part) override {
    try {
      part();
    } catch (const Refused& refused) {
      Refusal refusal = refused.refusal();
      if (refusal.rewrite.empty()) refusal.rewrite = rewrite_;
      add(refusal);
    } catch (const InputError&) {
      // A step that comes earlier has made this one meaningless.
      return;
    }
  }

  std::optional<double> relative_cost(const Recipe& steps) override {
    if (const auto known = costs_.find(steps); known != costs_.end()) return known->second;
    const std::optional<Variant> extended = with(steps);
    const std::optional<double> cost =
        extended ? std::optional(modelled_cost(*extended, launch_) / cost_) : std::nullopt;
    return costs_[steps] = cost;
  }

  void propose(const Recipe& steps, const std::string& reason) override {
    const std::optional<double> cost = relative_cost(steps);
    if (!cost || !add(*cost, {joined(steps), reason})) return;
    const bool stands_alone = steps.size() == 1 && steps[0].rewrite != kMerge.name;
    if (stands_alone && !has_step_like(first_choices_, steps[0])) first_choices_.push_back(steps[0]);
  }

  void refine(const Recipe& steps, const std::string& reason) override try {
    Recipe recipe = steps;
    std::ranges::copy_if(base_, std::back_inserter(recipe),
                         [&](const Step& step) { return !has_step_like(steps, step); });
    const Variant refined = apply_recipe(*variant_.kernel, recipe);
    print_slice(refined);
    if (refined.rule.apply(launch_.shape)) add(modelled_cost(refined, launch_) / cost_, {in_order(recipe), reason});
  } catch (const Refused&) {
    return;
  } catch (const InputError&) {
    return;
  }

  void beyond(const Recipe& steps, const std::function<void(Survey&)>& part) override {
    const std::optional<double> cost = relative_cost(steps);
    if (!cost) return;
    Collector further(*variant_.kernel, joined(steps), launch_);
    further.rewrite_ = rewrite_;
    part(further);
    for (auto& [its_cost, proposal] : further.by_cost_) add(*cost * its_cost, std::move(proposal));
    for (const Refusal& refusal : further.result_.refusals) add(refusal);
  }

  void report_refusal(const Line& line, const std::string& reason) override { add({rewrite_, line.place(), reason}); }

 private:
  // A rewrite that is slow on this kernel must leave time for the others. What it has proposed by then stands.
  void ask(const Rewrite& rewrite) try {
    const Deadline deadline(Deadline::left().share(0.5));
    rewrite_ = rewrite.name;
    first_choices_.clear();
    attempt([&] { rewrite.propose(*this); });
    // A fault that two arrays share may hide the gain from mending either one.
    if (first_choices_.size() > 1) propose(Recipe(first_choices_), "the same step for each of its targets");
  } catch (const OutOfTime&) {
    return;
  }

  Recipe joined(Recipe steps) const {
    steps.insert(steps.end(), base_.begin(), base_.end());
    return in_order(steps);
  }

  bool add(double cost, Proposal proposal) {
    const auto is_same = [&](const auto& entry) { return entry.second.recipe == proposal.recipe; };
    if (std::ranges::any_of(by_cost_, is_same)) return false;
    by_cost_.emplace(cost, std::move(proposal));
    return true;
  }

  void add(const Refusal& refusal) {
    if (std::ranges::count(result_.refusals, refusal) == 0) result_.refusals.push_back(refusal);
  }

  Recipe base_;
  const ModelLaunch& launch_;
  Variant variant_;
  Analysis analysis_;
  std::vector<Traffic> traffic_;
  double cost_;

  std::string rewrite_;   // that is proposing
  Recipe first_choices_;  // its first step for each target
  std::map<Recipe, std::optional<double>> costs_;
  std::multimap<double, Proposal> by_cost_;
  Proposals result_;
};

}  // namespace

Proposals collect_proposals(const ParsedKernel& kernel, const Recipe& base, const ModelLaunch& launch,
                            const std::set<std::string>& silent) try {
  return Collector(kernel, base, launch).collect(silent);
} catch (const OutOfTime&) {
  return {};
}

double modelled_cost(const Variant& variant, const ModelLaunch& launch) {
  return modelled_cost(analyse(*variant.kernel->function, variant.body), launch, variant.rule);
}

}  // namespace autotune::rewriter
