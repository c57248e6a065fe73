#include "tuner/parameters/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <list>
#include <set>
#include <utility>

#include <functional>
#include "tuner/rebuild/project_files.h"

namespace autotune::tuner {
namespace {

using rewriter::InputError;
using Verdict = ConfigurationTrial::Verdict;

using Distance = std::pair<int, std::ptrdiff_t>;

constexpr Distance kOneStep{1, 1};
constexpr std::size_t kAlwaysTried = 16;
// One run decides nothing between those that are this near to the best.
constexpr double kNearBest = 1.05;
constexpr double kSureGain = 1.1;
constexpr Seconds kPoll{0.002};

class Search {
 public:
  Search(const Space& space, const Workshop& workshop)
      : workshop_(workshop), untried_(space.all()), results_{.parameters = space.parameters()} {
    std::erase(untried_, space.original());
    results_.configurations = untried_.size();
    results_.trials.push_back({space.original()});
    for (std::size_t place = 1; place < workshop.places; ++place) free_places_.insert(place);
    start(0, space.original());
  }

  ParameterResults run(Seconds budget, double least_gain) && {
    std::size_t values = 0;
    for (const Parameter& parameter : results_.parameters) values += parameter.values.size();
    const std::size_t least = std::max(kAlwaysTried, values);
    // After the budget the search only climbs on, until no next value of any constant is better.
    const auto is_wanted = [&](const Configuration& other, std::size_t tried, Seconds elapsed) {
      return tried < least || elapsed < budget || (workshop_.run && distance_to_best(other) <= kOneStep);
    };
    const auto fill_places = [&](Seconds elapsed) {
      while (!free_places_.empty() && !untried_.empty() && !is_stopped_) {
        const auto nearest = std::ranges::min_element(untried_, {}, std::bind_front(&Search::distance_to_best, this));
        if (!is_wanted(*nearest, results_.configurations - untried_.size(), elapsed)) return;
        start(free_places_.extract(free_places_.begin()).value(), *nearest);
        untried_.erase(nearest);
      }
    };
    fill_places({});
    finish_original();
    for (const Stopwatch stopwatch; fill_places(stopwatch.elapsed()), !building_.empty() && !is_stopped_;) {
      const auto done = next_built();
      if (!workshop_.run || is_wanted(done->values, results_.trials.size() - 1, stopwatch.elapsed())) {
        finish(*done);
      } else {
        untried_.push_back(done->values);
      }
      free_places_.insert(done->place);
      building_.erase(done);
    }
    if (const auto ranked = results_.ranked(); !ranked.empty() && results_.gain_of(ranked.front()) >= least_gain &&
                                               ranked.front() != 0 && holds(ranked.front(), least_gain))
      results_.chosen = ranked.front();
    return std::move(results_);
  }

 private:
  struct Built {
    Program program;
    Seconds took{};
  };
  struct Building {
    std::size_t place = 0;
    Configuration values;
    std::future<Built> built;
  };

  const Outcome& original() const { return results_.trials.front().outcome; }
  const ConfigurationTrial& best() const { return results_.trials[best_]; }

  void start(std::size_t place, const Configuration& values) {
    building_.emplace_back(place, values, std::async(std::launch::async, [this, place, values] {
                             const Stopwatch stopwatch;
                             Program program = workshop_.build(place, values);
                             return Built{std::move(program), stopwatch.elapsed()};
                           }));
  }

  // By how many constants differ, and then by how far apart their lists have the values.
  Distance distance_to_best(const Configuration& other) const {
    const Configuration& centre = best().values;
    Distance distance;
    for (std::size_t index = 0; index < centre.size(); ++index) {
      const std::vector<std::string>& list = results_.parameters[index].values;
      distance.first += other[index] == centre[index] ? 0 : 1;
      distance.second += std::abs(std::ranges::find(list, other[index]) - std::ranges::find(list, centre[index]));
    }
    return distance;
  }

  // Runs take turns at the GPU, so builds get ahead of them, around what was best when they began.
  std::list<Building>::iterator next_built() {
    building_.sort([&](const Building& left, const Building& right) {
      return distance_to_best(left.values) < distance_to_best(right.values);
    });
    for (;; building_.front().built.wait_for(kPoll)) {
      const auto done = std::ranges::find(building_, std::future_status::ready,
                                          [](const Building& each) { return each.built.wait_for(Seconds(0)); });
      if (done != building_.end()) return done;
    }
  }

  void finish_original() try {
    ConfigurationTrial& trial = results_.trials.front();
    const Built built = building_.front().built.get();
    building_.pop_front();
    free_places_.insert(0);
    trial.build_time = built.took;
    if (!workshop_.run) return;
    trial.outcome = workshop_.run(built.program, 2, 3);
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

  void finish(Building& done) {
    ConfigurationTrial trial{done.values};
    try {
      const Built built = done.built.get();
      trial.build_time = built.took;
      if (workshop_.run) measure(built.program, trial);
    } catch (const CannotBuild& cause) {
      trial = {done.values, Verdict::kNotBuilt, cause.what()};
    }
    if (!is_stopped_) results_.trials.push_back(std::move(trial));
    if (const std::vector<std::size_t> ranked = results_.ranked(); !ranked.empty()) best_ = ranked.front();
    workshop_.show_progress(fmt::format("Constants: {} of {} tried; best so far {}", results_.trials.size() - 1,
                                        results_.configurations, results_.describe(best().values)));
  }

  // The best of many may owe a small gain to luck, or to clocks that have risen since the original ran.
  bool holds(std::size_t index, double least_gain) try {
    if (is_stopped_ || results_.gain_of(index) >= kSureGain) return true;
    for (ConfigurationTrial* trial : {&results_.trials[index], &results_.trials.front()}) {
      Program program = workshop_.build(0, trial->values);
      program.limit = original().patience();
      ConfigurationTrial again = *trial;
      again.outcome = workshop_.run(program, 1, 3);
      judge(again);
      if (again.verdict != Verdict::kCorrect) return false;
      trial->outcome = again.outcome;
    }
    return results_.gain_of(index) >= least_gain;
  } catch (const CannotBuild&) {
    return false;
  }

  void measure(Program program, ConfigurationTrial& trial) {
    program.limit = original().patience();
    trial.outcome = workshop_.run(program, 1, 1);
    judge(trial);
    if (trial.verdict != Verdict::kCorrect || trial.outcome.total() > kNearBest * best().outcome.total()) return;
    trial.outcome = workshop_.run(program, 1, 3);
    judge(trial);
  }

  void judge(ConfigurationTrial& trial) {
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
  std::vector<Configuration> untried_;
  ParameterResults results_;
  std::size_t best_ = 0;  // among the trials
  std::set<std::size_t> free_places_;
  bool is_stopped_ = false;  // by Ctrl-C
  std::list<Building> building_;
};

}  // namespace

ParameterResults search_parameters(const Space& space, const Workshop& workshop, Seconds budget, double least_gain) {
  return Search(space, workshop).run(budget, least_gain);
}

}  // namespace autotune::tuner
