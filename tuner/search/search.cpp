#include "tuner/search/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <map>
#include <thread>
#include <utility>
#include <variant>

#include "tuner/search/cancellable.h"
#include "tuner/search/experience.h"
#include "tuner/search/guesses.h"
#include "tuner/search/lookahead.h"
#include "tuner/search/ranking.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

using rewriter::Proposal;
using rewriter::Recipe;
using rewriter::Refusal;

constexpr std::size_t kBeamWidth = 4;

// A step may cost this much and still be built on: with two conflicting arrays, curing one can gain nothing.
constexpr double kNearTie = 1.03;
// What is this much slower than the best is not built on at all.
constexpr double kHopeless = 4;

// A few variants take ten times as long to compile as the rest. A round ends without them after this long.
constexpr Seconds kPatience{0.7};
// A round that has taken this share of the budget is broken off once it has gained this much.
constexpr double kLongRoundShare = 0.12;
constexpr double kLargeGain = 1.2;
constexpr Seconds kPoll{0.001};

// A round improves if it lowers the best cost to this share. The search ends after two rounds in a row that do not.
constexpr double kImprovement = 0.99;
constexpr int kMostIdleRounds = 2;
// The best of many like settings is a little faster by chance.
constexpr double kClearImprovement = 0.97;

// The rest of the budget goes to leaving steps out of the best few recipes, for at most this many rounds.
constexpr double kExtendingShare = 0.85;
constexpr int kTrimmingRounds = 3;
constexpr std::size_t kTrimmedRecipes = 2;

using Attempt = std::variant<Build, VariantFailure, Refusal>;

bool have_same_steps(const Recipe& one, const Recipe& other) {
  return one.size() == other.size() && has_all_steps(other, one);
}

class Search {
 public:
  Search(Laboratory& laboratory, const SearchLimits& limits, const SearchContext& context)
      : laboratory_(laboratory),
        limits_(limits),
        context_(context),
        deadline_(kExtendingShare * limits.budget),
        lookahead_(laboratory, limits.excluded, context.jobs / kBeamWidth,
                   [this, end = deadline_] { return end - elapsed(); }) {}

  // All are asked before any is waited for, since one may wait for another's build.
  ~Search() {
    for (std::jthread& compiler : compilers_) compiler.request_stop();
    lookahead_.stop();
  }

  SearchResult run() && {
    const Build original = add_original();
    if (limits_.recipe) {
      screen_original(original);
      const Candidate only{{*limits_.recipe, "asked for with --recipe"}};
      judge(only, attempt(only, lookahead_.builder_of(*limits_.recipe)));
      return std::move(result_);
    }
    const std::size_t started = start(extend_cheapest());
    steer();
    screen_original(original);
    extend(started);
    lookahead_.keep_only({});
    const bool was_cut_short = result_.out_of_time || lacks_proposals_;
    while (widen()) extend(start(extend_cheapest()));
    lookahead_.keep_only({});
    deadline_ = limits_.budget;
    for (int round = 0; round < kTrimmingRounds; ++round) {
      if (const std::size_t trimmed = start(trim_best()); trimmed > 0) collect(trimmed, Ahead::kNothing);
    }
    result_.out_of_time = was_cut_short;
    return std::move(result_);
  }

 private:
  enum class Ahead { kNothing, kPrepare };

  // The counters are read for the report anyway, so their time is not the search's.
  void steer() {
    const Seconds before = elapsed();
    const std::optional<rewriter::Bottleneck> bottleneck = context_.bottleneck();
    profiling_ = (elapsed() - before).count();
    if (!bottleneck) return;
    experience_.steer_by(*bottleneck);
    const auto promise = [&](const auto& each) { return experience_.expected_gain({}, each.first.proposal.recipe); };
    building_.sort([&](const auto& one, const auto& other) { return promise(one) > promise(other); });
  }

  // Only fewer bytes help a kernel at the memory limit, and the first round has tried for those.
  bool is_done() const {
    return experience_.is_at_memory_limit() && best_cost() >= kClearImprovement * result_.variants.front().cost();
  }

  // Goes on from a round that has been started, until the proposals gain no more.
  void extend(std::size_t started) {
    for (int idle_rounds = 0; !building_.empty();) {
      const double before = best_cost();
      const bool was_broken_off = !collect(started, Ahead::kPrepare);
      // The slowest to compile are often those that change the most, so the search does not end without them.
      if (is_done() || (idle_rounds + 1 == kMostIdleRounds && best_cost() >= kImprovement * before))
        collect(0, Ahead::kPrepare);
      context_.after_round(result_);
      idle_rounds = best_cost() < kImprovement * before ? 0 : idle_rounds + 1;
      if (idle_rounds == kMostIdleRounds || is_done() || out_of_time() || is_full()) break;
      const auto left_over = std::ssize(building_);
      do {
        started = start(extend_cheapest());
      } while (building_.empty() && !open_.empty() && !out_of_time());
      if (was_broken_off)
        building_.splice(building_.end(), building_, building_.begin(), std::next(building_.begin(), left_over));
    }
  }

  // Times other settings of the best, and of its rival. True if one gained, and there is time to build on it.
  bool widen() {
    if (!result_.variants.front().microseconds || is_done() || out_of_time() || is_full()) return false;
    const std::vector<std::size_t> ranked = rank(result_.variants);
    const std::size_t base = ranked.empty() ? 0 : ranked.front();
    const double before = best_cost();
    std::vector<Candidate> candidates = with_same_bits();
    add_new(lookahead_.vary(result_.variants[base].recipe).proposals, base, candidates);
    if (const std::optional<std::size_t> rival = rival_of(result_.variants, ranked))
      add_new(lookahead_.vary(result_.variants[*rival].recipe).proposals, *rival, candidates);
    if (start(std::move(candidates)) == 0) return false;
    collect(0, Ahead::kNothing);
    context_.after_round(result_);
    return best_cost() < kClearImprovement * before && !out_of_time() && !is_full();
  }

  std::vector<Candidate> with_same_bits() {
    std::vector<Candidate> candidates;
    for (Candidate& guess : guesses_for_same_bits(result_.variants)) add_new(std::move(guess), candidates);
    return candidates;
  }

  void add_new(Candidate candidate, std::vector<Candidate>& candidates) {
    if (seen_.insert(candidate.proposal.recipe).second && allowed(candidate))
      candidates.push_back(std::move(candidate));
  }

  void add_new(std::vector<Proposal> proposals, std::size_t base, std::vector<Candidate>& candidates) {
    for (Proposal& proposal : proposals) add_new({std::move(proposal), base}, candidates);
  }

  Build add_original() {
    Build build = laboratory_.build({});
    first_with(build.binary);
    seen_.emplace();
    open_.push_back(0);
    result_.variants.push_back({.resources = build.resources, .modelled_cost = build.modelled_cost});
    return build;
  }

  void screen_original(const Build& build) try {
    screen(result_.variants.front(), build);
  } catch (const VariantFailure& failure) {
    throw std::runtime_error(std::string("the original kernel fails apart from its file: ") + failure.what());
  }

  Seconds elapsed() const {
    return stopwatch_.elapsed() - Seconds(profiling_) -
           std::min(context_.time_waited() - waited_before_, limits_.budget);
  }
  bool out_of_time() { return result_.out_of_time = elapsed() >= deadline_; }

  bool is_full() const { return result_.variants.size() > limits_.most_variants; }
  std::size_t room() const { return limits_.most_variants + 1 - result_.variants.size() - building_.size(); }

  double standing_of(const TriedVariant& variant) const { return standing(variant, result_.variants.front()); }

  double best_cost() const { return best_cost_of(result_.variants); }

  // The variants to extend next.
  std::vector<std::size_t> choose_beam() {
    std::ranges::sort(open_, {},
                      [&](std::size_t index) { return std::pair(standing_of(result_.variants[index]), index); });
    std::erase_if(open_, [&, best = best_cost()](std::size_t index) {
      return result_.variants[index].cost() > kHopeless * best;
    });
    // Variants that differ only in their numbers would all get the same ideas.
    std::vector<std::size_t> beam;
    for (const std::size_t index : open_) {
      const auto is_alike = [&](std::size_t other) {
        return have_same_steps(result_.variants[index].recipe, result_.variants[other].recipe);
      };
      if (beam.size() < kBeamWidth && std::ranges::none_of(beam, is_alike)) beam.push_back(index);
    }
    return beam;
  }

  std::vector<Recipe> recipes_of(const std::vector<std::size_t>& indices) const {
    std::vector<Recipe> recipes;
    recipes.reserve(indices.size());
    for (const std::size_t index : indices) recipes.push_back(result_.variants[index].recipe);
    return recipes;
  }

  void look_ahead() {
    const auto is_wanted = [seen = seen_, excluded = limits_.excluded](const Recipe& recipe) {
      return !seen.contains(recipe) &&
             std::ranges::none_of(recipe, [&](const rewriter::Step& step) { return excluded.contains(step.rewrite); });
    };
    lookahead_.prepare(recipes_of(choose_beam()), is_wanted);
  }

  std::vector<Candidate> extend_cheapest() {
    const std::vector<std::size_t> beam = choose_beam();
    lookahead_.keep_only(recipes_of(beam));
    std::vector<Lookahead::Offer> offers(beam.size());
    in_parallel(offers.size(), context_.jobs,
                [&](std::size_t i) { offers[i] = lookahead_.propose(result_.variants[beam[i]].recipe); });
    std::vector<Candidate> candidates = with_same_bits();
    if (!beam.empty()) {
      for (const Recipe& recipe : experience_.combinations(result_.variants[beam.front()].recipe))
        add_new({{recipe, "each of these steps has gained without the others"}, beam.front(), true}, candidates);
    }
    std::vector<Candidate> proposed;
    for (std::size_t i = 0; i < offers.size(); ++i) {
      const std::size_t base = beam[i];
      Lookahead::Offer& offered = offers[i];
      lacks_proposals_ |= offered.is_cut_short;
      for (const Refusal& refusal : offered.refusals) {
        if (!limits_.excluded.contains(refusal.rewrite)) result_.refusals.insert(refusal);
      }
      add_new(std::move(offered.proposals), base, proposed);
    }
    std::erase_if(open_, [&](std::size_t index) { return std::ranges::count(beam, index) > 0; });
    std::multimap<double, Candidate> by_promise;
    for (const Candidate& candidate : proposed) by_promise.emplace(expected_time(candidate), candidate);
    for (auto& [time, candidate] : by_promise) candidates.push_back(std::move(candidate));
    return candidates;
  }

  // Without a GPU, the proposers' order stands.
  double expected_time(const Candidate& candidate) const {
    const TriedVariant& base = result_.variants[candidate.base];
    return base.microseconds ? base.cost() / experience_.expected_gain(base.recipe, candidate.proposal.recipe) : 0;
  }

  std::vector<Candidate> trim_best() {
    std::vector<std::size_t> best = rank(result_.variants);
    best.resize(std::min(best.size(), kTrimmedRecipes));
    std::vector<Candidate> candidates;
    for (const std::size_t base : best) {
      // With a step less it compiles about as slowly.
      if (Seconds(result_.variants[base].build_seconds) > deadline_ - elapsed()) continue;
      for (Candidate& guess : with_a_step_less(result_.variants, base))
        if (tried_.insert(guess.proposal.recipe).second) candidates.push_back(std::move(guess));
    }
    return candidates;
  }

  // The names of the rewrites that the candidate adds to its base.
  std::vector<std::string> new_rewrites(const Candidate& candidate) const {
    const Recipe& base = result_.variants[candidate.base].recipe;
    std::vector<std::string> names;
    for (const rewriter::Step& step : candidate.proposal.recipe) {
      if (std::ranges::find(base, step) == base.end()) names.push_back(step.rewrite);
    }
    return names;
  }

  bool allowed(const Candidate& candidate) {
    const std::vector<std::string> names = new_rewrites(candidate);
    const auto is_excluded = [&](const std::string& name) { return limits_.excluded.contains(name); };
    const auto excluded = std::ranges::find_if(names, is_excluded);
    if (excluded == names.end()) return true;
    if (candidate.is_guess) return false;
    if (const auto wanted = std::ranges::find_if_not(names, is_excluded); wanted != names.end()) {
      result_.refusals.insert({*wanted, context_.kernel, "needs " + *excluded + ", which --only or --skip leaves out"});
    }
    return false;
  }

  // Sets the compilers to work, and returns on how many candidates.
  std::size_t start(std::vector<Candidate> candidates) {
    candidates.resize(std::min(candidates.size(), room()));
    std::vector<std::packaged_task<Attempt()>> tasks;
    for (const Candidate& candidate : candidates) {
      tasks.emplace_back(std::bind_front(attempt, candidate, lookahead_.builder_of(candidate.proposal.recipe)));
      building_.emplace_back(candidate, tasks.back().get_future());
    }
    lookahead_.forget();
    if (candidates.empty()) return 0;
    compilers_.emplace_back([jobs = context_.jobs, tasks = std::move(tasks)](const std::stop_token& stop) mutable {
      in_parallel(tasks.size(), jobs, [&](std::size_t i) {
        const Cancellable building(stop);
        if (!stop.stop_requested()) tasks[i]();
      });
    });
    return candidates.size();
  }

  // The GPU screens each candidate while the compilers are at the next ones. The order stays that of the proposals, but
  // for those that keep the GPU waiting. False if the round was broken off: with a slow kernel it could take the whole
  // budget, and leave none for building on a large gain.
  bool collect(std::size_t started, Ahead ahead) {
    const double before = best_cost();
    const Seconds long_round = elapsed() + kLongRoundShare * limits_.budget;
    const auto is_built = [](const auto& each) {
      return each.second.wait_for(Seconds(0)) == std::future_status::ready;
    };
    for (Stopwatch idle, at_front; !building_.empty() && !out_of_time();) {
      building_.front().second.wait_for(std::max(kPoll, kPatience / 10 - at_front.elapsed()));
      const auto done = std::ranges::find_if(building_, is_built);
      if (done != building_.end()) {
        if (ahead == Ahead::kPrepare && std::ranges::all_of(building_, is_built)) look_ahead();
        judge(done->first, done->second.get());
        if (done == building_.begin()) at_front = {};
        building_.erase(done);
        idle = {};
        const bool keeps_gpu_busy = result_.variants.front().microseconds && std::ranges::any_of(building_, is_built);
        if (ahead == Ahead::kPrepare && keeps_gpu_busy && elapsed() > long_round && kLargeGain * best_cost() < before)
          return false;
      } else if (started > 0 && idle.elapsed() > kPatience &&
                 building_.size() <= std::min(context_.jobs, started) / 3) {
        break;
      }
    }
    return true;
  }

  static Attempt attempt(const Candidate& candidate, const Lookahead::Builder& build) {
    try {
      return build();
    } catch (const VariantFailure& failure) {
      return failure;
    } catch (const rewriter::Refused& refused) {
      return refused.refusal();
    } catch (const rewriter::InputError& error) {
      if (!candidate.is_guess) throw;
      return Refusal{.reason = error.what()};
    }
  }

  std::optional<Refusal> objection(const Candidate& candidate, const Attempt& attempt) const {
    if (const auto* refusal = std::get_if<Refusal>(&attempt)) return *refusal;
    const auto* build = std::get_if<Build>(&attempt);
    if (build == nullptr) return std::nullopt;

    const std::vector<std::string> names = new_rewrites(candidate);
    if (limits_.keep_launch && !build->allows_in_place && !names.empty()) {
      return Refusal{names.front(), context_.kernel, "needs a guarded diff, which --keep-launch rules out"};
    }
    const std::size_t before = result_.variants.front().resources->stack_bytes;
    const std::size_t after = build->resources.stack_bytes;
    if (build->freed_stack_bytes > 0 && after > 0 && after + build->freed_stack_bytes > before) {
      return Refusal{rewriter::rewrite_that_frees_stack(), context_.kernel,
                     fmt::format("ptxas still gives {} a stack frame of {} bytes, against the original's {}",
                                 rewriter::to_string(candidate.proposal.recipe), after, before)};
    }
    return std::nullopt;
  }

  void judge(const Candidate& candidate, const Attempt& attempt) {
    tried_.insert(candidate.proposal.recipe);
    if (const std::optional<Refusal> refusal = objection(candidate, attempt)) {
      if (!candidate.is_guess) result_.refusals.insert(*refusal);
      return;
    }
    TriedVariant variant{candidate.proposal.recipe, candidate.proposal.reason};
    if (const auto* build = std::get_if<Build>(&attempt)) {
      assess(variant, *build);
    } else {
      variant.fail(std::get<VariantFailure>(attempt));
    }
    if (const TriedVariant& base = result_.variants[candidate.base]; base.microseconds)
      experience_.note(base.recipe, variant.recipe, variant.viable() ? base.cost() / variant.cost() : 1);
    if (variant.viable() && variant.cost() <= kNearTie * result_.variants[candidate.base].cost()) {
      open_.push_back(result_.variants.size());
    }
    result_.variants.push_back(std::move(variant));
    context_.after_variant(result_);
  }

  void assess(TriedVariant& variant, const Build& build) {
    variant.resources = build.resources;
    variant.modelled_cost = build.modelled_cost;
    variant.allows_in_place = build.allows_in_place;
    variant.needs_round_sizes = !build.binary.rule.multiples.empty();
    if (build.reorders) variant.match = Match::kReordered;
    variant.build_seconds = build.took.count();
    if (const std::size_t first = first_with(build.binary); first < result_.variants.size()) {
      variant.fail({Status::kDuplicate, "the same code as " + rewriter::to_string(result_.variants[first].recipe)});
      return;
    }
    try {
      screen(variant, build);
    } catch (const VariantFailure& failure) {
      variant.fail(failure);
    }
  }

  void screen(TriedVariant& variant, const Build& build) {
    if (const std::optional<Screening> screening = laboratory_.screen(variant.recipe, build)) {
      variant.status = Status::kOk;
      variant.match = screening->match;
      variant.microseconds = screening->microseconds;
      variant.coverage = screening->coverage;
    }
  }

  // The index of the first variant with this code and launch. If there is none, it is the one about to be added.
  std::size_t first_with(const Binary& binary) {
    return binaries_.try_emplace({binary.cubin, binary.rule}, result_.variants.size()).first->second;
  }

  Laboratory& laboratory_;
  const SearchLimits& limits_;
  const SearchContext& context_;
  Stopwatch stopwatch_;
  Seconds waited_before_ = context_.time_waited();
  std::atomic<double> profiling_ = 0;  // seconds
  Seconds deadline_;
  SearchResult result_;
  bool lacks_proposals_ = false;   // for which there was no time
  std::vector<std::size_t> open_;  // variants that are worth extending, and have not been
  Experience experience_;
  std::set<Recipe> seen_;
  std::set<Recipe> tried_{Recipe{}};
  std::map<std::pair<std::string, LaunchRule>, std::size_t> binaries_;
  Lookahead lookahead_;
  std::list<std::pair<Candidate, std::future<Attempt>>> building_;
  std::vector<std::jthread> compilers_;  // last, so that they end first
};

}  // namespace

SearchResult search(Laboratory& laboratory, const SearchLimits& limits, const SearchContext& context) {
  return Search(laboratory, limits, context).run();
}

}  // namespace autotune::tuner
