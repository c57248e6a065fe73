#include "rewriter/strategy/collector.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <stdexcept>

#include "rewriter/analysis/facts.h"
#include "rewriter/deadline.h"
#include "rewriter/emit/diff/patch.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/strategy/order.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

struct Proposer {
  const Rewrite* rewrite;  // whose name silences it, and is on its refusals
  void (*propose)(Survey& survey);
};

// Of two proposals with one modelled cost, the earlier proposer's comes first. A split among pointers gains nothing
// alone, so the merges that need it propose it.
constexpr Proposer kProposers[]{
    {&kSpecialize, propose_specializations},
    {&kNative, propose_native_atomics},
    {&kDrop, propose_dropping_barriers},
    {&kWriteOut, propose_writing_out},
    {&kSpread, propose_spreads},
    {&kSpreadLanes, propose_lane_groups},
    {&kSpreadSums, propose_spreading_sums},
    {&kPartialSums, propose_partial_sums},
    {&kShuffleTree, propose_shuffle_trees},
    {&kSplit, propose_splits},
    {&kRemap, propose_remaps},
    {&kBlockShape, propose_block_shapes},
    {&kRegroup, propose_regroupings},
    {&kDivide, propose_divisions},
    {&kAccumulate, propose_accumulators},
    {&kStage, propose_stages},
    {&kPrefetch, propose_prefetches},
    {&kHoist, propose_hoisting},
    {&kSink, propose_sinking},
    {&kMerge, propose_merges},
    {&kPack, propose_folds},
    {&kSharedToLocal, propose_shared_in_locals},
    {&kConstant, propose_constants},
    {&kLocalToShared, propose_locals_in_shared},
    {&kTranspose, propose_transposes},
    {&kSwizzle, propose_swizzles},
    {&kSkew, propose_skews},
    {&kPad, propose_paddings},
    {&kRegisters, propose_registers},
    {&kVectorize, propose_vectors},
    {&kAlign, propose_alignments},
    {&kScalarize, propose_scalars},
    {&kDoubleBuffer, propose_double_buffers},
    {&kFullTiles, propose_full_tiles},
    {&kPrivatize, propose_private_tables},
    {&kPrivatizeSums, propose_private_sums},
    {&kAggregate, propose_aggregates},
    {&kAggregateSums, propose_aggregate_sums},
    {&kUnrollLoop, propose_unrolling},
    {&kLaunchBounds, propose_launch_bounds},
};

template <const Rewrite& rewrite>
constexpr Proposer kOtherNumbers{&rewrite, [](Survey& survey) { vary_numbers(survey, rewrite.name); }};

constexpr Proposer kVariations[]{
    kOtherNumbers<kSpread>,
    kOtherNumbers<kSpreadLanes>,
    kOtherNumbers<kSpreadSums>,
    kOtherNumbers<kPartialSums>,
    {&kBlockShape, vary_block_shapes},
    kOtherNumbers<kRegroup>,
    kOtherNumbers<kStage>,
    kOtherNumbers<kPrefetch>,
    {&kMerge, vary_merges},
    kOtherNumbers<kPack>,
    kOtherNumbers<kPrivatize>,
    kOtherNumbers<kPrivatizeSums>,
    {&kUnrollLoop, vary_unrolling},
    {&kLaunchBounds, vary_launch_bounds},
};

class Collector : public Survey {
 public:
  Collector(const ParsedKernel& kernel, const Recipe& base, const ModelLaunch& launch)
      : kernel_(kernel),
        base_(base),
        launch_(launch),
        variant_(fullest_view(kernel, base)),
        analysis_(facts_of(variant_)),
        traffic_(model_traffic(analysis_, launch, variant_.rule)),
        cost_(modelled_cost(analysis_, launch, variant_.rule)) {}

  Proposals collect(std::span<const Proposer> proposers, const std::set<std::string>& silent) {
    for (const Proposer& proposer : proposers) {
      if (!silent.contains(std::string(proposer.rewrite->name))) ask(proposer);
    }
    // Where a GPU may time them, each rewrite's best comes before any rewrite's second: the model knows nothing of
    // latency or arithmetic, and a slow kernel leaves time for only a few.
    std::map<std::string, int> counts;
    std::multimap<int, Proposal> by_turn;
    std::multimap<double, Proposal> by_promise;
    for (auto& [cost, proposal] : by_cost_) by_promise.emplace(cost / reach_.at(proposal.recipe), std::move(proposal));
    for (auto& [cost, proposal] : by_promise)
      by_turn.emplace(knows_launch() ? counts[proposers_.at(proposal.recipe)]++ : 0, std::move(proposal));
    for (auto& [turn, proposal] : by_turn) result_.proposals.push_back(std::move(proposal));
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
      Variant result = apply_recipe(kernel_, joined(steps));
      print_slice(result);
      if (suits_launch(result)) extended = std::move(result);
    });
    return extended;
  }

  void attempt(const std::function<void()>& part) override {
    try {
      part();
    } catch (const MissingLoop& missing) {
      // Steps make and replace loops, so beyond the original this says nothing about the user's code.
      if (base_.empty()) add(missing.refusal());
    } catch (const Refused& refused) {
      add(refused.refusal());
    } catch (const MalformedStep& error) {
      fail(error);
    } catch (const InputError&) {
      // A step that comes earlier has made this one meaningless.
      return;
    }
  }

  std::optional<double> relative_cost(const Recipe& steps) override {
    if (const auto known = costs_.find(steps); known != costs_.end()) return known->second;
    const std::optional<Variant> extended = with(steps);
    if (extended) note_reach(joined(steps), *extended);
    const std::optional<double> cost =
        extended ? std::optional(modelled_cost(*extended, launch_) / cost_) : std::nullopt;
    return costs_[steps] = cost;
  }

  std::optional<Recipe> enabled(const Recipe& steps) override {
    const std::size_t earlier = result_.refusals.size();
    if (relative_cost(steps)) return steps;
    const std::size_t own = result_.refusals.size();
    Recipe more{{std::string(kRestrict.name), {"pointers"}}};
    bool applies = knows_launch() && relative_cost(more);
    more.insert(more.end(), steps.begin(), steps.end());
    applies = applies && relative_cost(more);
    result_.refusals.resize(applies ? earlier : own);
    return applies ? std::optional(more) : std::nullopt;
  }

  void propose(const Recipe& steps, const std::string& reason) override {
    const std::optional<double> cost = relative_cost(steps);
    if (!cost || !add(*cost, {joined(steps), reason})) return;
    const bool stands_alone = steps.size() == 1 && !rewrite_of(steps[0]).apply_together;
    if (stands_alone && !has_step_like(first_choices_, steps[0])) first_choices_.push_back(steps[0]);
  }

  void refine(const Recipe& steps, const std::string& reason) override try {
    Recipe recipe = steps;
    std::ranges::copy_if(base_, std::back_inserter(recipe),
                         [&](const Step& step) { return !has_step_like(steps, step); });
    const Variant refined = apply_recipe(kernel_, recipe);
    print_slice(refined);
    note_reach(in_order(recipe), refined);
    if (suits_launch(refined)) add(modelled_cost(refined, launch_) / cost_, {in_order(recipe), reason});
  } catch (const Refused&) {
    return;
  } catch (const MalformedStep& error) {
    fail(error);
  } catch (const InputError&) {
    return;
  }

  void beyond(const Recipe& steps, const std::function<void(Survey&)>& part) override {
    if (steps.empty()) return part(*this);
    const std::optional<double> cost = relative_cost(steps);
    if (!cost) return;
    Collector further(kernel_, joined(steps), launch_);
    further.rewrite_ = rewrite_;
    part(further);
    reach_.merge(further.reach_);
    for (auto& [its_cost, proposal] : further.by_cost_) add(*cost * its_cost, std::move(proposal));
    for (const Refusal& refusal : further.result_.refusals) add(refusal);
  }

  void report_refusal(const Line& line, const std::string& reason) override { add({rewrite_, line.place(), reason}); }

 private:
  // A grid that leaves multiprocessors idle already must not shrink.
  bool suits_launch(const Variant& variant) const {
    const std::optional<LaunchShape> shape = variant.rule.apply(launch_.shape);
    if (!shape || !knows_launch()) return shape.has_value();
    const std::uint64_t blocks = launch_.shape.grid.volume();
    return launch_.is_taken_by(variant.rule) && (blocks >= kMultiprocessors || shape->grid.volume() >= blocks);
  }

  // The model counts work, and not how many multiprocessors share it.
  void note_reach(const Recipe& recipe, const Variant& variant) {
    const std::uint64_t blocks = variant.rule.apply(launch_.shape).value_or(launch_.shape).grid.volume();
    reach_[recipe] = knows_launch() ? static_cast<double>(std::clamp<std::uint64_t>(blocks, 1, kMultiprocessors)) : 1;
  }

  [[noreturn]] void fail(const MalformedStep& error) const {
    throw std::logic_error("a proposal for " + rewrite_ + " is mistyped: " + error.what());
  }

  // A rewrite that is slow on this kernel must leave time for the others. What it has proposed by then stands.
  void ask(const Proposer& proposer) try {
    const Deadline deadline(Deadline::left().share(0.5));
    rewrite_ = proposer.rewrite->name;
    first_choices_.clear();
    attempt([&] { proposer.propose(*this); });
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
    if (!proposers_.try_emplace(proposal.recipe, rewrite_).second) return false;
    by_cost_.emplace(cost, std::move(proposal));
    return true;
  }

  void add(Refusal refusal) {
    if (refusal.rewrite.empty()) refusal.rewrite = rewrite_;
    if (std::ranges::count(result_.refusals, refusal) == 0) result_.refusals.push_back(std::move(refusal));
  }

  const ParsedKernel& kernel_;
  Recipe base_;
  const ModelLaunch& launch_;
  Variant variant_;
  const Analysis& analysis_;
  std::vector<Traffic> traffic_;
  double cost_;

  std::string rewrite_;   // that is proposing
  Recipe first_choices_;  // its first step for each target
  std::map<Recipe, std::optional<double>> costs_;
  std::multimap<double, Proposal> by_cost_;
  std::map<Recipe, std::string> proposers_;  // of each of those
  std::map<Recipe, double> reach_;
  Proposals result_;
};

}  // namespace

Proposals run_proposer(const ParsedKernel& kernel, const ModelLaunch& launch, const Rewrite& rewrite,
                       void (*propose)(Survey&)) {
  return Collector(kernel, {}, launch).collect(std::array{Proposer{&rewrite, propose}}, {});
}

Proposals collect_proposals(const ParsedKernel& kernel, const Recipe& base, const ModelLaunch& launch,
                            const std::set<std::string>& silent) try {
  return Collector(kernel, base, launch).collect(kProposers, silent);
} catch (const OutOfTime&) {
  return {};
}

Proposals collect_variations(const ParsedKernel& kernel, const Recipe& base, const ModelLaunch& launch,
                             const std::set<std::string>& silent) try {
  return Collector(kernel, base, launch).collect(kVariations, silent);
} catch (const OutOfTime&) {
  return {};
}

double modelled_cost(const Variant& variant, const ModelLaunch& launch) {
  return modelled_cost(facts_of(variant), launch, variant.rule);
}

}  // namespace autotune::rewriter
