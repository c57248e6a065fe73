#include "tuner/parameters/build_places.h"

#include <algorithm>
#include <utility>

#include "tuner/system/cancellation.h"

namespace autotune::tuner {

BuildPlaces::BuildPlaces(const Workshop& workshop, const Configuration& first, std::vector<Configuration>& untried)
    : workshop_(workshop), untried_(untried) {
  for (std::size_t place = 1; place < workshop.places; ++place) free_.insert(place);
  start_in(0, first);
}

void BuildPlaces::start(const Configuration& values) {
  if (free_.empty()) {
    untried_.push_back(set_aside_.back().values);
    free_.insert(set_aside_.back().place);
    set_aside_.pop_back();
  }
  start_in(free_.extract(*free_.rbegin()).value(), values);
}

void BuildPlaces::start_in(std::size_t place, const Configuration& values) {
  const auto build = [this, place, values] {
    // A build that was broken off could leave half a file in place 0.
    std::optional<CancellableWaits> to_its_end;
    if (place == 0) to_its_end.emplace(std::stop_token());
    const Stopwatch stopwatch;
    Program program = workshop_.build(place, values);
    return Built{std::move(program), stopwatch.elapsed()};
  };
  pending_.emplace_back(place, values, Background<Built>(build));
}

BuildPlaces::Build BuildPlaces::take_first() {
  Build first = std::move(pending_.front());
  pending_.pop_front();
  return first;
}

BuildPlaces::Build BuildPlaces::take_next(const Order& is_sooner) {
  constexpr Seconds kPoll{0.002};
  pending_.sort([&](const Build& left, const Build& right) { return is_sooner(left.values, right.values); });
  for (;; pending_.front().built.ends_within(kPoll)) {
    const auto done = std::ranges::find_if(pending_, [](const Build& each) { return each.built.ends_within({}); });
    if (done == pending_.end()) continue;
    pending_.splice(pending_.begin(), pending_, done);
    return take_first();
  }
}

void BuildPlaces::keep(Kept program) {
  if (workshop_.places == 1) return release(program.place);
  if (kept_) release(kept_->place);
  kept_ = std::move(program);
}

Program BuildPlaces::rebuild(const Configuration& values) {
  if (kept_ && kept_->place == 0) kept_.reset();
  for (std::list<Build>* list : {&pending_, &set_aside_}) {
    const auto there = std::ranges::find(*list, 0U, &Build::place);
    if (there == list->end()) continue;
    untried_.push_back(there->values);
    list->erase(there);
  }
  release(0);
  return workshop_.build(0, values);
}

}  // namespace autotune::tuner
