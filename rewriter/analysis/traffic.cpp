#include "rewriter/analysis/traffic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "rewriter/analysis/warp.h"

namespace autotune::rewriter {
namespace {

constexpr int kBanks = 32;
constexpr int kBankBytes = 4;
constexpr int kSectorBytes = 32;
constexpr int kWidestAccess = 16;

struct Cost {
  double units = 0;
  double ideal = 0;
};

// The distinct blocks of `block_bytes` that the lanes touch.
std::vector<std::uint64_t> blocks_touched(const Lanes& addresses, LaneMask active, int width, int block_bytes) {
  std::vector<std::uint64_t> blocks;
  for (; active != 0; active &= active - 1) {
    const auto address = static_cast<std::uint64_t>(addresses.values[std::countr_zero(active)]);
    for (int offset = 0; offset < width; offset += block_bytes) blocks.push_back((address + offset) / block_bytes);
  }
  std::ranges::sort(blocks);
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
  return blocks;
}

// Shared memory serves 128 bytes at a time: a whole warp of 4-byte accesses, half of one at 8, a quarter at 16.
Cost wavefronts(const Lanes& addresses, LaneMask active, int width) {
  const int group = kWarpSize * kBankBytes / std::max(width, kBankBytes);
  Cost cost;
  for (int first = 0; first < kWarpSize; first += group) {
    const LaneMask members = active & (~LaneMask{0} >> (kWarpSize - group)) << first;
    std::array<int, kBanks> words{};
    for (const std::uint64_t word : blocks_touched(addresses, members, width, kBankBytes)) ++words[word % kBanks];
    cost.units += std::ranges::max(words);
    cost.ideal += members != 0;
  }
  return cost;
}

Cost cost_of_request(Space space, const Lanes& addresses, LaneMask active, int width) {
  if (space == Space::kShared) return wavefronts(addresses, active, width);
  const std::size_t elements = blocks_touched(addresses, active, width, width).size();
  if (space == Space::kConstant) return {static_cast<double>(elements), 1};
  const auto sectors_for = [](std::size_t bytes) { return std::ceil(static_cast<double>(bytes) / kSectorBytes); };
  if (space == Space::kLocal) {
    // Lanes' local memory is interleaved by words, so lanes that use the same element are coalesced.
    const double ideal = sectors_for(static_cast<std::size_t>(std::popcount(active)) * std::max(width, kBankBytes));
    return {std::min<double>(ideal * static_cast<double>(elements), std::popcount(active)), ideal};
  }
  return {static_cast<double>(blocks_touched(addresses, active, width, kSectorBytes).size()),
          sectors_for(elements * width)};
}

class Sampler {
 public:
  Sampler(const Analysis& analysis, Warp& warp, Traffic& traffic)
      : analysis_(analysis), warp_(warp), traffic_(traffic), access_(*traffic.access) {}

  // `depth` controls of the access's context are behind it. `samples` is how many iterations it may still try.
  void sample(std::size_t depth, LaneMask active, double weight, int samples, bool is_certain) {
    if (active == 0) return;
    if (depth == access_.context.size()) return add_request(active, weight, is_certain);
    const Control& control = access_.context[depth];
    const auto go_on = [&](double share, int samples_left) {
      const bool is_known = (warp_.evaluate(control.condition).known & active) == active;
      sample(depth + 1, warp_.where(control.condition, active), weight * share, samples_left, is_certain && is_known);
    };
    if (control.loop < 0) return go_on(1, samples);

    const Loop& loop = analysis_.loops.at(control.loop);
    if (loop.node->role == Role::kFallback) return;
    const std::int64_t trips = warp_.trip_count(loop, active);
    const std::int64_t tried = std::min<std::int64_t>(trips, std::clamp(samples, 1, kSamplesPerLoop));
    for (std::int64_t each = 0; each < tried; ++each) {
      // Spread evenly, and shifted so that the samples do not all share one remainder.
      warp_.set_iteration(loop, each * trips / tried + each % (trips / tried));
      go_on(static_cast<double>(trips) / static_cast<double>(tried), samples / static_cast<int>(tried));
    }
  }

 private:
  static constexpr int kSamplesPerLoop = 8;

  void add_request(LaneMask active, double weight, bool is_certain) {
    const Type& type = *access_.type;
    const auto width = static_cast<int>(std::min<std::int64_t>({type.alignment, type.bytes, kWidestAccess}));
    const std::int64_t pieces = type.bytes / width * (access_.reads && access_.writes && !access_.is_atomic ? 2 : 1);
    const Cost cost = cost_of_request(access_.space, warp_.evaluate(access_.address), active, width);
    weight *= static_cast<double>(pieces);
    traffic_.requests += weight;
    traffic_.units += weight * cost.units;
    traffic_.ideal_units += weight * cost.ideal;

    for (const auto& [subscript, extent] : access_.subscripts) {
      const Lanes lanes = warp_.evaluate(subscript);
      for (int lane = 0; is_certain && lane < kWarpSize; ++lane) {
        const bool counts = ((active & lanes.known) >> lane & 1) != 0;
        traffic_.leaves_dimension |= counts && (lanes.values[lane] < 0 || lanes.values[lane] >= extent);
      }
    }
  }

  const Analysis& analysis_;
  Warp& warp_;
  Traffic& traffic_;
  const Access& access_;
};

std::int64_t warps_in(const Dim3& block) {
  return static_cast<std::int64_t>(block.volume() + kWarpSize - 1) / kWarpSize;
}

}  // namespace

std::vector<Traffic> model_traffic(const Analysis& analysis, const ModelLaunch& launch, const LaunchRule& rule) {
  constexpr int kSamplesPerAccess = 32;
  const LaunchShape shape = rule.apply(launch.shape).value_or(launch.shape);
  const auto last = static_cast<int>(warps_in(shape.block) - 1);
  const std::set<int> numbers{0, last / 2, last};

  std::vector<Traffic> all;
  for (const Access& access : analysis.accesses)
    if (access.type && access.type->bytes > 0) all.push_back({&access});
  for (const int number : numbers) {
    Warp warp(launch, shape, number);
    for (Traffic& traffic : all)
      Sampler(analysis, warp, traffic)
          .sample(0, warp.threads(), 1.0 / static_cast<double>(numbers.size()), kSamplesPerAccess, true);
  }
  std::erase_if(all, [](const Traffic& traffic) { return traffic.requests == 0; });
  return all;
}

double modelled_cost(const Analysis& analysis, const ModelLaunch& launch, const LaunchRule& rule) {
  // Issuing a request, and starting a warp, in sectors.
  constexpr double kRequest = 2;
  constexpr double kWarpStart = 2;
  std::set<const Variable*> in_local_memory;
  for (const Access& access : analysis.accesses)
    if (access.space == Space::kLocal && !is_fixed_by_unrolling(access.address, analysis))
      in_local_memory.insert(access.variable);

  double cost = kWarpStart;
  for (const Traffic& traffic : model_traffic(analysis, launch, rule)) {
    const Space space = traffic.access->space;
    if (space == Space::kLocal && !in_local_memory.contains(traffic.access->variable)) continue;
    if (space == Space::kConstant) cost += traffic.units - traffic.ideal_units;
    if (space == Space::kShared) cost += traffic.units;
    if (space != Space::kConstant && space != Space::kShared) cost += traffic.units + kRequest * traffic.requests;
  }
  const LaunchShape shape = rule.apply(launch.shape).value_or(launch.shape);
  return cost * static_cast<double>(shape.grid.volume()) * static_cast<double>(warps_in(shape.block));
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
    Warp warp(any_launch, any_launch.shape, 0);
    warp.set_iteration(loop->second, kMostUnrolledTrips);
    if (warp.where(loop->second.condition, 1) != 0) return false;
  }
  return (dependence.axes & ~Dependence::kCopy) == 0;
}

}  // namespace autotune::rewriter
