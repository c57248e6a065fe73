#include "tuner/search/boundary.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <set>
#include <span>
#include <utility>

namespace autotune::tuner {
namespace {

using rewriter::Boundary;
using rewriter::ModelLaunch;

// Only the corners are timed, so they must win by a margin that covers the launches between them. It is this much, or a
// quarter of the tuned launch's gain. Little is lost by it, since the original runs where the gain would be less.
constexpr double kMargin = 0.15;

// A launch that takes longer hardly depends on what the caches held before it.
constexpr double kCachedMicroseconds = 1000;

// The limits count what was measured and not the clock, so that a run from the cache takes the same course.
constexpr double kRunsPerComparison = 5;
constexpr double kMicrosecondsPerComparison = 8e3;  // for loading both kernels, and restoring the buffers
constexpr double kMostMicroseconds = 1.5e6;
constexpr double kMostOriginalRuns = 20;  // beyond that
constexpr int kMostFailures = 3;          // each costs a new worker

std::uint64_t threads_of(const LaunchShape& shape) { return shape.grid.volume() * shape.block.volume(); }

}  // namespace

BoundarySearch::BoundarySearch(std::vector<rewriter::Dimension> dimensions, Comparison tuned,
                               std::vector<Comparison> seen, Compare compare)
    : dimensions_(std::move(dimensions)),
      tuned_(std::move(tuned)),
      seen_(seen.size()),
      compare_(std::move(compare)),
      multiples_(dimensions_.size(), 1),
      comparisons_(std::move(seen)) {
  for (const rewriter::Dimension& each : dimensions_)
    whole_.push_back(each.size ? each.size->least.value : tuned_.launch.shape.grid[std::countr_zero(each.axes)]);
}

std::int64_t BoundarySearch::unit(std::size_t dimension) const {
  return std::max(dimensions_[dimension].granule, multiples_[dimension]);
}

int BoundarySearch::depth(std::size_t dimension) const {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(whole_[dimension] / unit(dimension)))) - 1;
}

// Sizes stay as well aligned as the tuned ones, as far as they are large enough.
BoundarySearch::Values BoundarySearch::values_at(const Point& point) const {
  constexpr std::int64_t kAlignment = 16;
  Values values = whole_;
  for (std::size_t each = 0; each < values.size(); ++each) {
    const std::int64_t value = whole_[each] >> point[each];
    const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(value)));
    const std::int64_t alignment = dimensions_[each].size ? std::min(std::gcd(whole_[each], kAlignment), power) : 1;
    values[each] = value - value % std::max(alignment, unit(each));
  }
  return values;
}

// Just past a round number, a variant's last tile is nearly empty and its vectors are not aligned.
BoundarySearch::Values BoundarySearch::awkward(Values values) const {
  constexpr std::int64_t kNear = 16;
  for (std::size_t each = 0; each < values.size(); ++each) {
    const std::int64_t step = unit(each);
    if (values[each] == whole_[each]) {
      if (dimensions_[each].size && values[each] / step >= kNear && values[each] / step % 2 == 0) values[each] -= step;
    } else if (values[each] > step) {
      values[each] += step;
    }
  }
  return values;
}

ModelLaunch BoundarySearch::launch_with(const Values& values) const {
  constexpr double kRounding = 1e-6;
  ModelLaunch launch = tuned_.launch;
  for (int axis = 0; axis < 3; ++axis) {
    double blocks = launch.shape.grid[axis];
    for (std::size_t each = 0; each < values.size(); ++each)
      if (dimensions_[each].axes >> axis & 1)
        blocks *= static_cast<double>(values[each]) / static_cast<double>(whole_[each]);
    launch.shape.grid[axis] = static_cast<unsigned>(std::max(1.0, std::ceil(blocks - kRounding)));
  }
  for (std::size_t each = 0; each < values.size(); ++each) {
    if (const auto& size = dimensions_[each].size)
      std::memcpy(&launch.arguments[size->least.parameter][size->least.offset], &values[each], size->least.bytes);
  }
  return launch;
}

std::optional<Comparison> BoundarySearch::time(const ModelLaunch& launch, bool is_repeated) {
  if (failures_ >= kMostFailures ||
      spent_microseconds_ > kMostMicroseconds + kMostOriginalRuns * tuned_.original_microseconds)
    return std::nullopt;
  std::optional<Comparison> result = compare_(launch, is_repeated);
  if (!result) {
    ++failures_;
    return result;
  }
  spent_microseconds_ +=
      kMicrosecondsPerComparison + kRunsPerComparison * result->original_microseconds * (1 + 1 / result->speedup);
  return result;
}

std::optional<Comparison> BoundarySearch::compared(const Values& values, bool is_repeated) {
  constexpr double kBeyondNoise = 0.8;
  const auto [known, is_new] = known_.try_emplace({values, is_repeated});
  std::optional<Comparison>& result = known->second;
  if (!is_new) return result;
  result = time(launch_with(values), is_repeated);
  // A loss can cost a diff its place, so a slight one must show twice.
  if (result && result->is_loss() && result->speedup > kBeyondNoise) {
    const std::optional<Comparison> again = time(result->launch, is_repeated);
    if (again && again->speedup > result->speedup) result = again;
  }
  if (result) comparisons_.push_back(*result);
  return result;
}

// On awkward sizes, and as a program runs a small launch: again and again. The point itself has been compared.
std::optional<Comparison> BoundarySearch::compared_at_worst(const Point& point) {
  const Values values = values_at(point);
  if (can_repeat_ && compared(values, false)->original_microseconds < kCachedMicroseconds) {
    if (std::optional<Comparison> result = compared(awkward(values), true)) return result;
    // A kernel need not be able to run on its own results.
    can_repeat_ = false;
  }
  return compared(awkward(values), false);
}

bool BoundarySearch::holds_at(const Point& point, double least_speedup) {
  if (values_at(point) == whole_) return true;
  const std::optional<Comparison> plain = compared(values_at(point), false);
  if (!plain || plain->is_loss() || plain->speedup < least_speedup) return false;
  const std::optional<Comparison> worst = compared_at_worst(point);
  return worst && !worst->is_loss();
}

std::optional<Comparison> BoundarySearch::find_loss() {
  constexpr int kStride = 3;
  const auto loss = [&] {
    const auto found = std::ranges::find_if(comparisons_, &Comparison::is_loss);
    return found == comparisons_.end() ? std::nullopt : std::optional(*found);
  };
  if (!loss() && awkward(whole_) != whole_) compared(awkward(whole_), false);

  // Everything at once, the whole grid, and each dimension alone.
  std::vector<std::function<bool(std::size_t)>> directions{
      [](std::size_t) { return true; }, [&](std::size_t each) { return dimensions_[each].axes != 0; }};
  for (std::size_t one = 0; one < dimensions_.size(); ++one)
    directions.emplace_back([one](std::size_t each) { return each == one; });
  for (const auto& shrinks : directions) {
    for (Point point(dimensions_.size()), last; !loss();) {
      last = point;
      for (std::size_t each = 0; each < point.size(); ++each)
        if (shrinks(each)) point[each] = std::min(point[each] + kStride, depth(each));
      if (point == last || !compared(values_at(point), false)) break;
      if (!loss()) compared_at_worst(point);
    }
  }
  return loss();
}

// A variant can lose at any size where its checks for aligned vectors or whole tiles fail. That is judged beside the
// tuned launch only, so that the edges of a small launch cannot rule out large ones.
void BoundarySearch::find_multiples() {
  const auto loses_with = [&](const Values& values) {
    const std::optional<Comparison> result = values == whole_ ? std::nullopt : compared(values, false);
    return result && result->is_loss();
  };
  const Values near = awkward(whole_);
  if (!loses_with(near)) return;
  for (std::size_t each = 0; each < whole_.size(); ++each) {
    if (near[each] == whole_[each]) continue;
    Values values = whole_;
    for (std::int64_t step = unit(each); whole_[each] / step % 2 == 0; step *= 2) {
      values[each] = whole_[each] - step;
      if (!loses_with(values)) break;
      multiples_[each] = 2 * step;
    }
  }
}

void BoundarySearch::find_most_threads(bool suits_only_few_threads) {
  constexpr std::uint64_t kLeeway = 4;
  const std::span<const Comparison> seen = std::span(comparisons_).first(seen_);
  std::uint64_t gains = threads_of(tuned_.launch.shape);
  std::optional<std::uint64_t> loses;
  for (const Comparison& each : seen) {
    const std::uint64_t threads = threads_of(each.launch.shape);
    if (each.is_loss() && threads > gains) loses = std::min(threads, loses.value_or(threads));
  }
  for (const Comparison& each : seen) {
    const std::uint64_t threads = threads_of(each.launch.shape);
    if (each.speedup > 1 && (!loses || threads < *loses)) gains = std::max(gains, threads);
  }
  if (suits_only_few_threads) most_threads_ = kLeeway * gains;
  if (loses) most_threads_ = std::min(gains + gains / 8, *loses - 1);
}

// The thinnest grids and the tuned one, each with the least sizes that do not shape the grid, and with the tuned ones.
std::vector<BoundarySearch::Point> BoundarySearch::corners(const Admits& admits) const {
  const std::size_t count = dimensions_.size();
  const auto shrink = [&](Point point, std::size_t first, bool of_grid) {
    for (std::size_t turn = 0; turn < count; ++turn) {
      const std::size_t each = (first + turn) % count;
      if ((dimensions_[each].axes != 0) != of_grid) continue;
      for (Point next = point; ++next[each] <= depth(each) && admits(next);) point = next;
    }
    return point;
  };
  // The smallest come first: they take the least time, and are the most likely to lose.
  std::set<Point, std::greater<>> points{shrink(Point(count), 0, false)};
  for (std::size_t first = 0; first < count; ++first) {
    const Point thin = shrink(Point(count), first, true);
    points.insert({thin, shrink(thin, 0, false)});
  }
  return {points.begin(), points.end()};
}

std::vector<BoundarySearch::Point> BoundarySearch::grow(const Launches& start) {
  const double least_speedup = 1 + std::min(kMargin, (tuned_.speedup - 1) / 4);
  const std::uint64_t threads = threads_of(tuned_.launch.shape);
  // The first face is the number of threads in all, and the others are the dimensions.
  std::vector<int> faces(dimensions_.size() + 1);
  std::vector<int> limits{static_cast<int>(std::bit_width(threads)) - 1};
  for (std::size_t each = 0; each < dimensions_.size(); ++each) limits.push_back(depth(each));

  std::vector<std::vector<Point>> reached;  // after each move
  const auto move = [&](std::size_t face, int halvings) {
    std::vector<int> moved = faces;
    moved[face] = std::min(moved[face] + halvings, limits[face]);
    const std::vector<Point> points = corners([&](const Point& point) {
      // Rounding to aligned sizes takes a little more than half.
      const std::uint64_t least = threads >> moved[0];
      return std::equal(point.begin(), point.end(), moved.begin() + 1, std::less_equal<>()) &&
             threads_of(launch_with(values_at(point)).shape) >= least - least / 4;
    });
    if (admits_loss(hull(start, points)) ||
        !std::ranges::all_of(points, [&](const Point& point) { return holds_at(point, least_speedup); }))
      return false;
    faces = moved;
    reached.push_back(points);
    return true;
  };
  while (faces != limits) {
    for (std::size_t face = 0; face < faces.size(); ++face) {
      if (faces[face] == limits[face] || move(face, 2)) continue;
      move(face, 1);
      limits[face] = faces[face];
    }
  }
  // A move can fail on a launch that lies inside what the earlier ones had reached.
  while (!reached.empty() && admits_loss(hull(start, reached.back()))) reached.pop_back();
  return reached.empty() ? std::vector<Point>() : reached.back();
}

// The least boundary that admits all of these, without the conditions that every launch meets.
Boundary BoundarySearch::hull(Launches launches, const std::vector<Point>& points) const {
  for (const Point& point : points) launches.push_back(launch_with(values_at(point)));
  const auto least = [&](const auto& measure) { return measure(std::ranges::min(launches, {}, measure)); };

  Boundary boundary{.most_threads = most_threads_};
  const Dim3& block = tuned_.launch.shape.block;
  std::uint64_t implied = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const std::uint64_t threads = least(
        [&](const ModelLaunch& launch) { return std::uint64_t{launch.shape.grid[axis]} * launch.shape.block[axis]; });
    if (threads > block[axis]) boundary.threads_along[axis] = threads;
    implied *= std::max<std::uint64_t>(threads, block[axis]);
  }
  const std::uint64_t threads = least([](const ModelLaunch& launch) { return threads_of(launch.shape); });
  if (threads > implied) boundary.threads = threads;
  for (std::size_t each = 0; each < dimensions_.size(); ++each) {
    if (!dimensions_[each].size) continue;
    Boundary::Size size = *dimensions_[each].size;
    const std::int64_t value = least([&](const ModelLaunch& launch) { return size.value_in(launch.arguments); });
    size.least.value = std::max<std::int64_t>(value, 1);
    size.multiple = multiples_[each];
    if (value > 1 || size.multiple > 1) boundary.sizes.push_back(size);
  }
  return boundary;
}

bool BoundarySearch::admits_loss(const Boundary& boundary) const {
  return std::ranges::any_of(comparisons_, [&](const Comparison& each) {
    return each.is_loss() && boundary.admits(each.launch.shape, each.launch.arguments);
  });
}

bool BoundarySearch::tells_apart(const ModelLaunch& launch) const {
  return !hull({tuned_.launch}).admits(launch.shape, launch.arguments);
}

std::optional<Boundary> BoundarySearch::find_boundary(bool suits_only_few_threads) {
  find_most_threads(suits_only_few_threads);
  find_multiples();
  // A launch of about the tuned size gains about as much, even where half of it does not or cannot be timed.
  Values near = whole_;
  for (std::size_t each = 0; each < near.size(); ++each) near[each] -= near[each] / unit(each) / 8 * unit(each);
  Launches launches{tuned_.launch, launch_with(near)};
  if (admits_loss(hull(launches))) launches.pop_back();
  if (admits_loss(hull(launches))) return std::nullopt;

  const std::vector<Point> points = grow(launches);
  if (admits_loss(hull(launches))) launches.resize(1);

  // What the program itself launches needs no margin, as long as nothing that comes in with it loses.
  for (std::size_t index = 0; index < seen_; ++index) {
    const Comparison seen = comparisons_[index];
    if (seen.speedup <= 1 || (most_threads_ > 0 && threads_of(seen.launch.shape) > most_threads_) ||
        hull(launches, points).admits(seen.launch.shape, seen.launch.arguments))
      continue;
    launches.push_back(seen.launch);
    const Boundary wider = hull(launches, points);
    const auto is_inside = [&](const Point& point) {
      const ModelLaunch launch = launch_with(values_at(point));
      return wider.admits(launch.shape, launch.arguments);
    };
    if (!std::ranges::all_of(corners(is_inside), [&](const Point& point) { return holds_at(point, 0); }) ||
        admits_loss(wider))
      launches.pop_back();
  }
  return hull(launches, points);
}

}  // namespace autotune::tuner
