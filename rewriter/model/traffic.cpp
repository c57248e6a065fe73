#include "rewriter/model/traffic.h"

#include "rewriter/model/request_cost.h"
#include "rewriter/model/sampling.h"

namespace autotune::rewriter {

std::vector<Traffic> model_traffic(const Analysis& analysis, const ModelLaunch& launch, const LaunchRule& rule) {
  Sampler sampler(analysis, launch, rule, Parameters::kFromLaunch);
  std::vector<Traffic> all;
  for (const Access& access : analysis.accesses) {
    if (!access.type || access.type->bytes == 0) continue;
    const Pieces pieces = pieces_of(access);
    Traffic traffic{&access};
    sampler.sample(access, [&](const Request& request) {
      const Lanes addresses = pieces.addresses(request.warp.evaluate(access.address));
      const double weight = request.weight * pieces.count;
      for (const Operation operation : operations_of(access)) {
        const Cost cost = cost_of(access.space, {addresses, request.active, pieces.width, operation});
        traffic.requests += weight;
        traffic.units += weight * cost.units;
        traffic.ideal_units += weight * cost.ideal;
      }
    });
    if (traffic.requests > 0) all.push_back(traffic);
  }
  return all;
}

const Access* find_stray_subscript(const Analysis& analysis, const ModelLaunch& launch, const Variable& array,
                                   const LaunchRule& rule) {
  Sampler sampler(analysis, launch, rule, Parameters::kUnknown);
  const Access* stray = nullptr;
  for (const Access& access : analysis.accesses) {
    if (access.variable != &array) continue;
    sampler.sample(access, [&](const Request& request) {
      if (leaves_dimension(access, request)) stray = &access;
    });
  }
  return stray;
}

double modelled_cost(const Analysis& analysis, const ModelLaunch& launch, const LaunchRule& rule) {
  // Issuing a request, and starting a warp, in sectors.
  constexpr double kRequest = 2;
  constexpr double kWarpStart = 2;
  const std::set<const Variable*> in_local_memory = arrays_in_local_memory(analysis);

  double cost = kWarpStart;
  for (const Traffic& traffic : model_traffic(analysis, launch, rule)) {
    const Space space = traffic.access->space;
    if (space == Space::kLocal && !in_local_memory.contains(traffic.access->variable)) continue;
    if (space == Space::kConstant) cost += traffic.units - traffic.ideal_units;
    if (space == Space::kShared) cost += traffic.units;
    if (space != Space::kConstant && space != Space::kShared) cost += traffic.units + kRequest * traffic.requests;
  }
  return cost * Sampler(analysis, launch, rule, Parameters::kFromLaunch).warps();
}

bool is_fixed_by_unrolling(const Index& address, const Analysis& analysis) {
  constexpr std::int64_t kMostUnrolledTrips = 256;
  const ModelLaunch any_launch;
  Dependence dependence = address.dependence();
  // Inner loops have higher numbers, and their bounds may bring in outer ones.
  while ((dependence.axes & ~Dependence::kCopy) == 0 && !dependence.loops.empty()) {
    const int number = *dependence.loops.rbegin();
    const auto loop = analysis.loops.find(number);
    if (loop == analysis.loops.end()) return false;
    dependence |= loop->second.condition.dependence();
    dependence.loops.erase(dependence.loops.find(number), dependence.loops.end());
    Warp warp(any_launch, {}, 0, Parameters::kUnknown);
    warp.set_iteration(loop->second, kMostUnrolledTrips);
    if (warp.where(loop->second.condition, 1) != 0) return false;
  }
  return (dependence.axes & ~Dependence::kCopy) == 0;
}

std::set<const Variable*> arrays_in_local_memory(const Analysis& analysis) {
  std::set<const Variable*> arrays;
  for (const Access& access : analysis.accesses)
    if (access.space == Space::kLocal && !is_fixed_by_unrolling(access.address, analysis))
      arrays.insert(access.variable);
  return arrays;
}

}  // namespace autotune::rewriter
