#include "rewriter/model/request_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "rewriter/model/traffic.h"

namespace autotune::rewriter {
namespace {

bool has_lane(LaneMask lanes, int lane) { return (lanes >> lane & 1) != 0; }

// The distinct blocks of `block_bytes` that the lanes touch.
std::vector<std::uint64_t> blocks_touched(const WarpRequest& request, LaneMask lanes, int block_bytes) {
  std::vector<std::uint64_t> blocks;
  for (; lanes != 0; lanes &= lanes - 1) {
    const auto address = static_cast<std::uint64_t>(request.addresses.values[std::countr_zero(lanes)]);
    for (int offset = 0; offset < request.width; offset += block_bytes)
      blocks.push_back((address + offset) / block_bytes);
  }
  std::ranges::sort(blocks);
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
  return blocks;
}

// Whether each lane reads what the lane `distance` from it does.
bool reads_in_pairs(const WarpRequest& request, int distance) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (has_lane(request.active, lane) && has_lane(request.active, lane ^ distance) &&
        request.addresses.values[lane] != request.addresses.values[lane ^ distance])
      return false;
  }
  return request.operation == Operation::kLoad;
}

// Shared memory serves 128 bytes at a time: a whole warp of 4-byte accesses, half of one at 8, a quarter at 16. Lanes
// that read in pairs count once, so twice as many are served together.
std::vector<LaneMask> served_together(const WarpRequest& request) {
  int size = kWarpSize * kBankBytes / std::max(request.width, kBankBytes);
  if (size < kWarpSize && (reads_in_pairs(request, 1) || reads_in_pairs(request, 2))) size *= 2;
  std::vector<LaneMask> groups;
  for (int first = 0; first < kWarpSize; first += size)
    if (const LaneMask lanes = request.active & (~LaneMask{0} >> (kWarpSize - size)) << first) groups.push_back(lanes);
  return groups;
}

Cost wavefronts(const WarpRequest& request) {
  Cost cost;
  for (const LaneMask lanes : served_together(request)) {
    std::array<int, kBanks> words{};
    for (const std::uint64_t word : blocks_touched(request, lanes, kBankBytes)) ++words[word % kBanks];
    cost.units += std::ranges::max(words);
    ++cost.ideal;
  }
  return cost;
}

// How many copies of a merged thread reach neighbouring elements of shared memory in one access.
std::int64_t copies_joined(const Access& access) {
  if (access.space != Space::kShared || access.subscripts.empty() || access.variable->alignment.empty()) return 1;
  const auto& [last, extent] = access.subscripts.back();
  const Dependence dependence = last.dependence();
  const bool counts_copies =
      dependence.axes != 0 && !(dependence.axes & ~Dependence::kCopy) && dependence.loops.empty();
  const auto bytes = static_cast<std::uint64_t>(extent * access.type->bytes);
  return counts_copies && bytes <= kWidestAccess && std::has_single_bit(bytes) ? extent : 1;
}

}  // namespace

Lanes Pieces::addresses(Lanes of_access) const {
  for (std::int64_t& address : of_access.values) address -= count < 1 ? address % width : 0;
  return of_access;
}

Pieces pieces_of(const Access& access) {
  const Type& type = *access.type;
  const std::int64_t copies = copies_joined(access);
  const std::int64_t width = std::min<std::int64_t>({type.alignment, type.bytes, kWidestAccess}) * copies;
  return {static_cast<int>(width), static_cast<double>(type.bytes) / static_cast<double>(width)};
}

std::vector<Operation> operations_of(const Access& access) {
  if (access.is_atomic) return {Operation::kAtomic};
  if (access.reads && access.writes) return {Operation::kLoad, Operation::kStore};
  return {access.writes ? Operation::kStore : Operation::kLoad};
}

int distinct_elements(const WarpRequest& request) {
  return static_cast<int>(blocks_touched(request, request.active, request.width).size());
}

Cost cost_of(Space space, const WarpRequest& request) {
  if (space == Space::kShared) return wavefronts(request);
  const int elements = distinct_elements(request);
  if (space == Space::kConstant) return {static_cast<double>(elements), 1};
  const auto sectors_for = [](int bytes) { return std::ceil(static_cast<double>(bytes) / kSectorBytes); };
  if (space == Space::kLocal) {
    // Lanes' local memory is interleaved by words, so lanes that use the same element are coalesced.
    const int lanes = std::popcount(request.active);
    const double ideal = sectors_for(lanes * std::max(request.width, kBankBytes));
    return {std::min<double>(ideal * elements, lanes), ideal};
  }
  return {static_cast<double>(blocks_touched(request, request.active, kSectorBytes).size()),
          sectors_for(elements * request.width)};
}

BankSchedule schedule_of(const WarpRequest& request) {
  BankSchedule schedule;
  for (const LaneMask lanes : served_together(request)) {
    std::array<int, kBanks> queued{};
    for (const std::uint64_t word : blocks_touched(request, lanes, kBankBytes)) {
      const int bank = static_cast<int>(word % kBanks);
      BankSchedule::Word& served = schedule.words.emplace_back(schedule.wavefronts + queued[bank]++, bank);
      for (int lane = 0; lane < kWarpSize; ++lane) {
        if (std::ranges::count(blocks_touched(request, lanes & LaneMask{1} << lane, kBankBytes), word) > 0)
          served.lanes.push_back(lane);
      }
    }
    schedule.wavefronts += std::ranges::max(queued);
    ++schedule.ideal;
  }
  return schedule;
}

}  // namespace autotune::rewriter
