#include "rewriter/model/sampling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <set>
#include <span>

#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

constexpr int kSamplesPerAccess = 32;
constexpr int kSamplesPerLoop = 8;
constexpr std::uint64_t kMostStepsPerWarp = 3'000'000;

// Multiples of these irrational steps fill a cube evenly, and fall on no row or diagonal.
Dim3 scattered_block(const Dim3& grid, int sample) {
  constexpr double kSteps[] = {0.8191725134, 0.6710436067, 0.5497004779};
  Dim3 block;
  for (int axis = 0; axis < 3; ++axis)
    block[axis] = static_cast<unsigned>(std::fmod(0.5 + (sample + 1) * kSteps[axis], 1.0) * grid[axis]);
  return block;
}

bool is_uniform(const Index& condition) {
  const Dependence dependence = condition.dependence();
  return !(dependence.axes & (Dependence::kThreads | Dependence::kCopy)) && dependence.loops.empty();
}

}  // namespace

bool leaves_dimension(const Access& access, const Request& request) {
  for (const auto& [subscript, extent] : access.subscripts) {
    const Lanes lanes = request.warp.evaluate(subscript);
    for (LaneMask rest = request.is_exact ? request.active & lanes.known : 0; rest != 0; rest &= rest - 1) {
      const std::int64_t value = lanes.values[std::countr_zero(rest)];
      if (value < 0 || value >= extent) return true;
    }
  }
  return false;
}

Sampler::Sampler(const Analysis& analysis, const ModelLaunch& launch, const LaunchRule& rule, Parameters parameters,
                 int scattered)
    : analysis_(analysis), shape_(rule.apply(launch.shape).value_or(launch.shape)) {
  const int per_block = warps_in(shape_.block);
  if (scattered == 0) {
    for (const int number : std::set{0, (per_block - 1) / 2, per_block - 1})
      warps_.emplace_back(launch, rule, number, parameters);
  }
  // Each of a block's warps equally often.
  for (int sample = 0; sample < scattered || sample % per_block != 0; ++sample)
    warps_.emplace_back(launch, rule, sample % per_block, parameters, scattered_block(shape_.grid, sample));
  most_steps_ = parameters == Parameters::kUnknown ? std::numeric_limits<std::uint64_t>::max()
                                                   : kMostStepsPerWarp * std::min<std::size_t>(warps_.size(), 8);

  for (const Access& access : analysis.accesses) {
    if (!launch.arguments.empty() || access.context.empty()) continue;
    const auto innermost_loop =
        std::find_if(access.context.rbegin(), access.context.rend(), [&](const Control& control) {
          return control.loop < 0 || !analysis.loops.at(control.loop).node->is(Kind::kCopies);
        });
    if (innermost_loop == access.context.rend() || innermost_loop->loop < 0) continue;
    const Loop& loop = analysis.loops.at(innermost_loop->loop);
    for (const auto& [subscript, extent] : access.subscripts) {
      const std::int64_t step = std::abs(subscript.stride(loop.counter).value_or(0));
      if (step != 0 && (loop.condition.dependence().axes & Dependence::kLaunch))
        most_trips_[innermost_loop->loop] = (extent + step - 1) / step;
    }
  }
}

double Sampler::warps() const { return static_cast<double>(shape_.grid.volume()) * warps_in(shape_.block); }

void Sampler::sample(const Access& access, const std::function<void(const Request&)>& handle) {
  const std::span<Warp> warps = std::span(warps_).first(is_thinned() ? 1 : warps_.size());
  const std::uint64_t first_step = Deadline::steps_taken();
  for (Warp& warp : warps)
    descend(access, 0, {warp, warp.threads(), 1.0 / static_cast<double>(warps.size()), true}, kSamplesPerAccess,
            handle);
  steps_ += Deadline::steps_taken() - first_step;
}

double Sampler::runs(std::vector<Control> context) {
  double count = 0;
  sample({.context = std::move(context)}, [&](const Request& request) { count += request.weight; });
  return count;
}

std::int64_t Sampler::trip_count(int loop, const Request& request) {
  if (const auto fixed = fixed_trips_.find(loop); fixed != fixed_trips_.end()) return fixed->second;
  std::int64_t trips = request.warp.trip_count(analysis_.loops.at(loop), request.active);
  if (most_trips_.contains(loop)) trips = std::min(trips, most_trips_.at(loop));
  const Dependence dependence = analysis_.loops.at(loop).condition.dependence();
  if (is_thinned() || (dependence.is_same_in_launch() && dependence.loops == std::set{loop}))
    fixed_trips_[loop] = trips;
  return trips;
}

// `depth` controls of the access's context are behind it, and it may still try `samples` iterations.
void Sampler::descend(const Access& access, std::size_t depth, Request request, int samples,
                      const std::function<void(const Request&)>& handle) {
  if (request.active == 0) return;
  if (depth == access.context.size()) return handle(request);
  const Control& control = access.context[depth];
  const auto go_on = [&](double share, int samples_left) {
    const Lanes condition = request.warp.evaluate(control.condition);
    const bool is_known = (condition.known & request.active) == request.active;
    const Request inner{request.warp, condition.may_hold() & request.active, request.weight * share,
                        request.is_exact && (is_known || (control.loop < 0 && is_uniform(control.condition))),
                        request.active};
    descend(access, depth + 1, inner, samples_left, handle);
  };
  if (control.loop < 0) return go_on(1, samples);

  const Loop& loop = analysis_.loops.at(control.loop);
  if (loop.node->role == Role::kFallback) return;
  // The compiler loads once what the copies of a merged thread share.
  const bool is_shared_load = loop.node->is(Kind::kCopies) && !access.writes &&
                              !(access.address.dependence().axes & loop.counter->dependence.axes);
  const std::int64_t trips = is_shared_load ? 1 : trip_count(control.loop, request);
  const std::int64_t tried = std::min<std::int64_t>(trips, is_thinned() ? 1 : std::clamp(samples, 1, kSamplesPerLoop));
  for (std::int64_t each = 0; each < tried; ++each) {
    // Spread evenly, and shifted so that the samples do not all share one remainder.
    request.warp.set_iteration(loop, is_thinned() ? trips / 2 : each * trips / tried + each % (trips / tried));
    go_on(static_cast<double>(trips) / static_cast<double>(tried), samples / static_cast<int>(tried));
  }
}

}  // namespace autotune::rewriter
