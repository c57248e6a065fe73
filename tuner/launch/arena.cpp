#include "tuner/launch/arena.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace autotune::tuner {
namespace {

void move_pointer(void* place, std::uint64_t distance) {
  std::uint64_t pointer = 0;
  std::memcpy(&pointer, place, sizeof pointer);
  pointer += distance;
  std::memcpy(place, &pointer, sizeof pointer);
}

}  // namespace

ArenaLayout lay_out(const std::vector<Region>& regions) {
  constexpr std::size_t kAlignment = ArenaLayout::kAlignment;
  const auto past_a_gap = [](std::size_t offset) { return (offset + 2 * kAlignment - 1) / kAlignment * kAlignment; };

  std::vector<std::size_t> by_address(regions.size());
  std::iota(by_address.begin(), by_address.end(), 0);
  std::ranges::sort(by_address, {}, [&](std::size_t index) { return regions[index].address; });

  ArenaLayout layout{.offsets = std::vector<std::size_t>(regions.size())};
  const Region* previous = nullptr;
  std::size_t end = 0;
  for (const std::size_t index : by_address) {
    const Region& region = regions[index];
    const bool touches = previous != nullptr && previous->address + previous->bytes == region.address;
    layout.offsets[index] = touches ? end : past_a_gap(end) + region.address % kAlignment;
    end = layout.offsets[index] + region.bytes;
    previous = &region;
  }
  layout.bytes = past_a_gap(end);
  return layout;
}

Arguments relocate(const Capture& capture, const ArenaLayout& layout, std::uint64_t address) {
  Arguments arguments = capture.arguments;
  for (const Relocation& relocation : capture.relocations) {
    move_pointer(&arguments[relocation.parameter][relocation.offset],
                 address + layout.offsets[relocation.region] - capture.regions[relocation.region].address);
  }
  return arguments;
}

void relocate(std::span<char> bytes, const std::vector<StoredPointer>& pointers, const Capture& capture,
              const ArenaLayout& layout, std::uint64_t address) {
  for (const StoredPointer& pointer : pointers) {
    move_pointer(&bytes[pointer.offset],
                 address + layout.offsets[pointer.region] - capture.regions[pointer.region].address);
  }
}

}  // namespace autotune::tuner
