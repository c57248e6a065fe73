// A new process cannot have the recorded addresses, so a replay puts all of a capture's regions in one block of
// memory, the arena, and moves the pointers to match.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tuner/launch/capture.h"

namespace autotune::tuner {

struct ArenaLayout {
  // A region keeps its address modulo this, if the arena starts at a multiple of it. It is also the least size of the
  // gaps around regions, in which a stray write shows.
  static constexpr std::size_t kAlignment = 4096;

  std::vector<std::size_t> offsets;  // of each region
  std::size_t bytes = 0;
};

// Allocations that touched still touch, since a pointer to their border may mean the end of one or the start of the
// other.
ArenaLayout lay_out(const std::vector<Region>& regions);

// The capture's arguments, pointing into an arena at `address`.
Arguments relocate(const Capture& capture, const ArenaLayout& layout, std::uint64_t address);

// Likewise for the pointers among a region's bytes.
void relocate(std::span<char> bytes, const std::vector<StoredPointer>& pointers, const Capture& capture,
              const ArenaLayout& layout, std::uint64_t address);

}  // namespace autotune::tuner
