// Where a variant stops winning, found by timing it against the original on smaller and thinner launches. Knows no
// CUDA.
//
// Each dimension of the tuned launch is halved again and again, which gives a lattice of launches. A boundary is a box
// in that lattice, cut by a least number of threads in all. The box starts at the tuned launch, and its faces move
// outwards in turns for as long as the variant wins at every corner. So no launch far beyond the boundary is run, and
// a search that runs out of time leaves a boundary that is only more cautious.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "rewriter/boundary.h"

namespace autotune::tuner {

// A variant's time against the original's.
struct Comparison {
  rewriter::ModelLaunch launch;
  bool is_repeated = false;  // each sample directly follows a run of the same launch, so the caches hold its data
  double original_microseconds = 0;
  double speedup = 1;

  // By more than timing a launch of a few microseconds can be off.
  bool is_loss() const { return speedup < 0.96; }
};

class BoundarySearch {
 public:
  // Nothing if either kernel faults or hangs.
  using Compare = std::function<std::optional<Comparison>(const rewriter::ModelLaunch& launch, bool is_repeated)>;

  // `seen` are other launches that the program makes.
  BoundarySearch(std::vector<rewriter::Dimension> dimensions, Comparison tuned, std::vector<Comparison> seen,
                 Compare compare);

  // A launch on which the variant clearly loses, by a coarse look at the whole lattice.
  std::optional<Comparison> find_loss();

  // It admits the tuned launch, and none on which the variant was timed to lose. Nothing if no boundary does both.
  // Larger launches cannot be timed, so a variant that is likely to lose on them is kept near those that are known.
  std::optional<rewriter::Boundary> find_boundary(bool suits_only_few_threads = false);

  // Whether some boundary admits the tuned launch and not this one.
  bool tells_apart(const rewriter::ModelLaunch& launch) const;

  // All that is known, with the launches that were seen first.
  const std::vector<Comparison>& comparisons() const { return comparisons_; }

 private:
  using Point = std::vector<int>;            // how often each dimension is halved
  using Values = std::vector<std::int64_t>;  // of each dimension: its size, or else its blocks
  using Launches = std::vector<rewriter::ModelLaunch>;
  using Admits = std::function<bool(const Point&)>;

  std::int64_t unit(std::size_t dimension) const;
  int depth(std::size_t dimension) const;
  Values values_at(const Point& point) const;
  Values awkward(Values values) const;
  rewriter::ModelLaunch launch_with(const Values& values) const;

  std::optional<Comparison> compared(const Values& values, bool is_repeated);
  std::optional<Comparison> compared_at_worst(const Point& point);
  std::optional<Comparison> time(const rewriter::ModelLaunch& launch, bool is_repeated);
  bool holds_at(const Point& point, double least_speedup);

  void find_multiples();
  void find_most_threads(bool suits_only_few_threads);
  std::vector<Point> corners(const Admits& admits) const;
  std::vector<Point> grow(const Launches& start);
  rewriter::Boundary hull(Launches launches, const std::vector<Point>& points = {}) const;
  bool admits_loss(const rewriter::Boundary& boundary) const;

  std::vector<rewriter::Dimension> dimensions_;
  Comparison tuned_;
  std::size_t seen_;
  Compare compare_;
  Values whole_;      // of the tuned launch
  Values multiples_;  // that each size must be of, for the variant not to lose

  std::vector<Comparison> comparisons_;
  std::map<std::pair<Values, bool>, std::optional<Comparison>> known_;
  std::uint64_t most_threads_ = 0;
  bool can_repeat_ = true;
  int failures_ = 0;
  double spent_microseconds_ = 0;
};

}  // namespace autotune::tuner
