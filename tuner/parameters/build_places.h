// Which build has which of a workshop's places. Place 0 is the one that is used after the search.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <set>
#include <vector>

#include <utility>
#include "tuner/parameters/search.h"
#include "tuner/search/background.h"

namespace autotune::tuner {

class BuildPlaces {
 public:
  struct Built {
    Program program;
    Seconds took{};
  };
  struct Build {
    std::size_t place = 0;
    Configuration values;
    Background<Built> built;
  };
  struct Kept {
    std::size_t trial = 0;
    std::size_t place = 0;
    Program program;
  };
  using Order = std::function<bool(const Configuration&, const Configuration&)>;

  // Starts on `first` in place 0. A build that loses its place goes back to `untried`.
  BuildPlaces(const Workshop& workshop, const Configuration& first, std::vector<Configuration>& untried);

  // Whether start() may be called. It takes the place of a build that was set aside, if none is free.
  bool has_room() const { return !free_.empty() || !set_aside_.empty(); }
  // Whether a place is free for a build that may be called off.
  bool has_spare_place() const { return !free_.empty() && *free_.rbegin() != 0; }
  void start(const Configuration& values);

  // Those that are neither taken nor set aside.
  const std::list<Build>& pending() const { return pending_; }
  // A build that is taken has its place until release() or keep().
  Build take_first();
  // Waits until one has ended.
  Build take_next(const Order& is_sooner);

  void set_aside(Build build) { set_aside_.push_back(std::move(build)); }
  // Makes those that were set aside pending again.
  void reconsider() { pending_.splice(pending_.end(), set_aside_); }
  void call_off() { pending_.clear(); }

  void release(std::size_t place) { free_.insert(place); }
  // Holds one program for further runs, in place of the one before, unless there is only one place.
  void keep(Kept program);
  const std::optional<Kept>& kept() const { return kept_; }

  // In place 0, whatever is there. Throws CannotBuild.
  Program rebuild(const Configuration& values);

 private:
  void start_in(std::size_t place, const Configuration& values);

  const Workshop& workshop_;
  std::vector<Configuration>& untried_;
  std::set<std::size_t> free_;
  std::optional<Kept> kept_;
  std::list<Build> pending_;
  std::list<Build> set_aside_;
};

}  // namespace autotune::tuner
