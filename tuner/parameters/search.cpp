#include "tuner/parameters/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "tuner/parameters/build_places.h"
#include "tuner/rebuild/project_files.h"

namespace autotune::tuner {
namespace {

using rewriter::InputError;
using Verdict = ConfigurationTrial::Verdict;

using Distance = std::pair<int, std::ptrdiff_t>;

constexpr Distance kOneStep{1, 1};
constexpr std::ptrdiff_t kStepsBuiltAhead = 2;
constexpr std::size_t kAlwaysTried = 16;
// One run decides nothing between those that are this near to the best.
constexpr double kNearBest = 1.05;
constexpr double kWorthAStep = 1.15;
constexpr int kMostRepeats = 3;
constexpr double kSureGain = 1.1;

class Search {
 public:
  Search(const Space& space, const Workshop& workshop, Seconds budget)
      : workshop_(workshop),
        budget_(budget),
        untried_(space.all()),
        results_{.parameters = space.parameters()},
        places_(workshop, space.original(), untried_) {
    std::erase(untried_, space.original());
    results_.configurations = untried_.size();
    results_.trials.push_back({space.original()});
    std::size_t values = 0;
    for (const Parameter& parameter : results_.parameters) values += parameter.values.size();
    always_tried_ = std::max(kAlwaysTried, values);
  }

  ParameterResults run(double least_gain) && {
    fill_places();
    finish_original();
    stopwatch_ = {};
    do {
      while (!is_stopped_ && (fill_places() || awaits_a_build())) take_next();
    } while (repeat_best());
    places_.call_off();
    if (const auto ranked = results_.ranked(); !ranked.empty() && results_.gain_of(ranked.front()) >= least_gain &&
                                               ranked.front() != 0 && holds(ranked.front(), least_gain))
      results_.chosen = ranked.front();
    return std::move(results_);
  }

 private:
  using Build = BuildPlaces::Build;
  using Built = BuildPlaces::Built;
  using Kept = BuildPlaces::Kept;

  const Outcome& original() const { return results_.trials.front().outcome; }
  const ConfigurationTrial& best() const { return results_.trials[best_]; }

  // After the budget the search only climbs on.
  bool is_wanted(const Configuration& values, std::size_t tried) const {
    return tried < always_tried_ || stopwatch_.elapsed() < budget_ ||
           (workshop_.run &&
            std::ranges::any_of(
                footholds_,
                [&](std::size_t each) { return distance(results_.trials[each].values, values) <= kOneStep; }));
  }

  bool is_due(const Build& each) const { return !workshop_.run || is_wanted(each.values, results_.trials.size() - 1); }

  bool awaits_a_build() const { return std::ranges::any_of(places_.pending(), std::bind_front(&Search::is_due, this)); }

  // Places that are left over build what the climb may want next. True if it has found a wanted one that waits for a
  // place.
  bool fill_places() {
    while (!untried_.empty()) {
      // Looking through a large space takes time.
      if (!places_.has_room() && awaits_a_build()) return false;
      const std::size_t started = results_.configurations - untried_.size();
      const auto nearest = std::ranges::min_element(untried_, {}, [&](const Configuration& each) {
        const Distance apart = distance_to_best(each);
        return std::pair(is_wanted(each, started) ? 0 : apart.second, apart);
      });
      if (!is_wanted(*nearest, started)) {
        if (!workshop_.run || distance_to_best(*nearest).second > kStepsBuiltAhead || !places_.has_spare_place())
          return false;
      } else if (!places_.has_room()) {
        return true;
      }
      const Configuration values = std::move(*nearest);
      untried_.erase(nearest);
      places_.start(values);
    }
    return false;
  }

  // Runs take turns at the GPU, so builds get ahead of them, around what was best when they began.
  void take_next() {
    Build done = places_.take_next([&](const Configuration& left, const Configuration& right) {
      return distance_to_best(left) < distance_to_best(right);
    });
    if (!is_due(done)) return places_.set_aside(std::move(done));
    finish(done);
  }

  // By how many constants differ, and then by how far apart their lists have the values.
  Distance distance(const Configuration& centre, const Configuration& other) const {
    Distance apart;
    for (std::size_t index = 0; index < centre.size(); ++index) {
      const std::vector<std::string>& list = results_.parameters[index].values;
      apart.first += other[index] == centre[index] ? 0 : 1;
      apart.second += std::abs(std::ranges::find(list, other[index]) - std::ranges::find(list, centre[index]));
    }
    return apart;
  }

  Distance distance_to_best(const Configuration& other) const { return distance(best().values, other); }

  void finish_original() try {
    ConfigurationTrial& trial = results_.trials.front();
    const Built built = places_.take_first().built.result();
    places_.release(0);
    trial.build_time = built.took;
    if (!workshop_.run) return;
    trial.outcome = workshop_.run(built.program, 2, kMostRepeats);
    trial.verdict = Verdict::kCorrect;
    const std::string why = original().end.cause != ProgramEnd::kByItself ? "it " + original().end.describe()
                            : original().microseconds.empty() ? "it " + original().end.describe() + " and ran no kernel"
                            : original().copies.bytes == 0    ? "it copies nothing back"
                            : !original().repeats_itself      ? "those differ between two runs of the original"
                                                              : "";
    if (!why.empty())
      throw InputError("--param compares the results that the program copies back from the GPU, but " + why);
    workshop_.check_original();
  } catch (const CannotBuild& cause) {
    throw InputError(
        fmt::format("--param rebuilds the program, which fails for the source as it is: {}", cause.what()));
  }

  void finish(const Build& done) {
    ConfigurationTrial trial{done.values};
    Kept own{results_.trials.size(), done.place};
    try {
      const Built& built = done.built.result();
      trial.build_time = built.took;
      own.program = built.program;
      if (workshop_.run) measure(own.program, trial, 1);
    } catch (const CannotBuild& cause) {
      trial = {done.values, Verdict::kNotBuilt, cause.what()};
    }
    if (is_stopped_) return;
    const double ratio = trial.outcome.total() / best().outcome.total();
    const bool is_near = trial.verdict == Verdict::kCorrect && std::max(ratio, 1 / ratio) <= kNearBest;
    results_.trials.push_back(std::move(trial));
    if (is_near) repeat(own);
    if (const auto& kept = places_.kept(); is_near && kept) repeat(*kept);
    find_best();

    if (best_ == own.trial) {
      places_.keep(std::move(own));
    } else {
      places_.release(own.place);
    }
    workshop_.show_progress(fmt::format("Constants: {} of {} tried; best so far {}", results_.trials.size() - 1,
                                        results_.configurations, results_.describe(best().values)));
  }

  void find_best() {
    const std::vector<std::size_t> ranked = results_.ranked();
    if (!ranked.empty()) best_ = ranked.front();
    // A step that hits a limit, as of shared memory, or that costs little may pay together with another.
    const auto is_neighbour = [&](std::size_t each) {
      return distance_to_best(results_.trials[each].values) == kOneStep;
    };
    footholds_ = {best_};
    if (const auto second = std::ranges::find_if(ranked, is_neighbour);
        second != ranked.end() && results_.trials[*second].outcome.total() <= kWorthAStep * best().outcome.total())
      footholds_.push_back(*second);
    for (std::size_t each = 0; each < results_.trials.size(); ++each) {
      const Verdict verdict = results_.trials[each].verdict;
      if ((verdict == Verdict::kNotBuilt || verdict == Verdict::kFails) && is_neighbour(each))
        footholds_.push_back(each);
    }
    places_.reconsider();
  }

  // What Ctrl-C breaks off leaves the first run's verdict.
  void repeat(const Kept& each) {
    if (is_stopped_ || !repeated_.insert(each.trial).second) return;
    ConfigurationTrial again = results_.trials[each.trial];
    measure(each.program, again, kMostRepeats);
    if (!is_stopped_) results_.trials[each.trial] = std::move(again);
  }

  // One that was clearly the best so far has run only once. False if there is nothing left to repeat.
  bool repeat_best() {
    if (is_stopped_ || repeated_.contains(best_)) return false;
    try {
      const auto& kept = places_.kept();
      repeat(kept && kept->trial == best_ ? *kept : Kept{best_, 0, places_.rebuild(best().values)});
    } catch (const CannotBuild& cause) {
      results_.trials[best_] = {best().values, Verdict::kNotBuilt, cause.what()};
    }
    find_best();
    return true;
  }

  // The best of many may owe a small gain to luck, or to clocks that have risen since the original ran.
  bool holds(std::size_t index, double least_gain) try {
    if (is_stopped_ || results_.gain_of(index) >= kSureGain) return true;
    for (ConfigurationTrial* trial : {&results_.trials[index], &results_.trials.front()}) {
      ConfigurationTrial again = *trial;
      measure(places_.rebuild(trial->values), again, kMostRepeats);
      if (again.verdict != Verdict::kCorrect) return false;
      trial->outcome = again.outcome;
    }
    return results_.gain_of(index) >= least_gain;
  } catch (const CannotBuild&) {
    return false;
  }

  void measure(Program program, ConfigurationTrial& trial, int most_runs) {
    program.limit = original().patience();
    trial.outcome = workshop_.run(program, 1, most_runs);
    const Outcome& outcome = trial.outcome;
    is_stopped_ = outcome.end.cause == ProgramEnd::kCtrlC;
    trial.verdict = is_stopped_ ? Verdict::kFails : Verdict::kCorrect;
    if (const std::string end = original().other_end(outcome); !end.empty()) {
      trial.verdict = outcome.end.cause == ProgramEnd::kWatch ? Verdict::kHangs : Verdict::kFails;
      trial.detail = "the program " + end;
    } else if (outcome.copies != original().copies || !outcome.repeats_itself) {
      trial.verdict = Verdict::kDiffers;
      trial.detail = "it copies other results back";
    } else if (outcome.microseconds.size() < original().microseconds.size()) {
      // A launch that fails, as with too large a block, need not show in the results.
      trial.verdict = Verdict::kFails;
      trial.detail = "it runs fewer kernels";
    }
  }

  const Workshop& workshop_;
  Seconds budget_;
  Stopwatch stopwatch_;
  std::size_t always_tried_ = 0;
  std::vector<Configuration> untried_;
  ParameterResults results_;
  std::size_t best_ = 0;                   // among the trials
  std::vector<std::size_t> footholds_{0};  // the best, and those of its neighbours from which the climb also goes on
  std::set<std::size_t> repeated_{0};
  bool is_stopped_ = false;  // by Ctrl-C
  BuildPlaces places_;
};

}  // namespace

ParameterResults search_parameters(const Space& space, const Workshop& workshop, Seconds budget, double least_gain) {
  return Search(space, workshop, budget).run(least_gain);
}

}  // namespace autotune::tuner
