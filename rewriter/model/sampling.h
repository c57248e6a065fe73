// Finds the moments at which sample warps make an access.
#pragma once

#include <functional>

#include "rewriter/analysis/threads/warp.h"

namespace autotune::rewriter {

struct Request {
  Warp& warp;  // at the iterations in which it makes the request
  LaneMask active;
  double weight;  // how many requests of an average warp it stands for

  // No condition on the way that tells threads or iterations apart was unknown, so the active lanes are right.
  bool is_exact;

  LaneMask offered = 0;  // the lanes that reached the last condition on the way
};

// Whether a lane is known to use a subscript outside its dimension.
bool leaves_dimension(const Access& access, const Request& request);

class Sampler {
 public:
  // Samples three warps of the middle block, or else about `scattered` warps from all over the grid. The first is
  // quick, but the middle block of a square grid is on its diagonal, and so need not be a typical one.
  Sampler(const Analysis& analysis, const ModelLaunch& launch, const LaunchRule& rule, Parameters parameters,
          int scattered = 0);

  // Fallback paths are taken not to run. Once the samples have taken far more work than an ordinary kernel's do, they
  // are thinned to one warp in the middle of each loop. Those with unknown parameters, which look for faults, never
  // are.
  void sample(const Access& access, const std::function<void(const Request&)>& handle);

  bool is_thinned() const { return steps_ > most_steps_; }

  // How often an average warp gets through the conditions.
  double runs(std::vector<Control> context);

  // In the variant's launch.
  double warps() const;
  const LaunchShape& shape() const { return shape_; }

 private:
  void descend(const Access& access, std::size_t depth, Request request, int samples,
               const std::function<void(const Request&)>& handle);
  std::int64_t trip_count(int loop, const Request& request);

  const Analysis& analysis_;
  LaunchShape shape_;
  std::vector<Warp> warps_;
  // Where a loop's bound is not known, the arrays that it runs through still limit it.
  std::map<int, std::int64_t> most_trips_;
  std::map<int, std::int64_t> fixed_trips_;  // of the loops that are as long for every warp and at every time
  std::uint64_t steps_ = 0;
  std::uint64_t most_steps_;
};

}  // namespace autotune::rewriter
