#include "rewriter/analysis/traffic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "rewriter/analysis/sampling.h"

namespace autotune::rewriter {
namespace {

constexpr int kBanks = 32;
constexpr int kSectorBytes = 32;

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

// How many copies of a merged thread reach neighbouring elements of shared memory in one access.
std::int64_t lanes_of(const Access& access) {
  if (access.space != Space::kShared || access.subscripts.empty() || access.variable->alignment.empty()) return 1;
  const auto& [last, extent] = access.subscripts.back();
  const Dependence dependence = last.dependence();
  const bool counts_copies =
      dependence.axes != 0 && !(dependence.axes & ~Dependence::kCopy) && dependence.loops.empty();
  const auto bytes = static_cast<std::uint64_t>(extent * access.type->bytes);
  return counts_copies && bytes <= kWidestAccess && std::has_single_bit(bytes) ? extent : 1;
}

}  // namespace

std::vector<Traffic> model_traffic(const Analysis& analysis, const ModelLaunch& launch, const LaunchRule& rule) {
  Sampler sampler(analysis, launch, rule, Parameters::kFromLaunch);
  std::vector<Traffic> all;
  for (const Access& access : analysis.accesses) {
    if (!access.type || access.type->bytes == 0) continue;
    const Type& type = *access.type;
    const std::int64_t lanes = lanes_of(access);
    const auto width = static_cast<int>(std::min<std::int64_t>({type.alignment, type.bytes, kWidestAccess}));
    const std::int64_t pieces = type.bytes / width * (access.reads && access.writes && !access.is_atomic ? 2 : 1);
    Traffic traffic{&access};
    sampler.sample(access, [&](const Request& request) {
      Lanes addresses = request.warp.evaluate(access.address);
      for (std::int64_t& address : addresses.values) address -= lanes > 1 ? address % (lanes * width) : 0;
      const Cost cost = cost_of_request(access.space, addresses, request.active, static_cast<int>(lanes) * width);
      const double weight = request.weight * static_cast<double>(pieces) / static_cast<double>(lanes);
      traffic.requests += weight;
      traffic.units += weight * cost.units;
      traffic.ideal_units += weight * cost.ideal;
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
    Warp warp(any_launch, any_launch.shape, 0, Parameters::kUnknown);
    warp.set_iteration(loop->second, kMostUnrolledTrips);
    if (warp.where(loop->second.condition, 1) != 0) return false;
  }
  return (dependence.axes & ~Dependence::kCopy) == 0;
}

}  // namespace autotune::rewriter
