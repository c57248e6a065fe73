#include "tests/fuzz/program/watch.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "tests/executor/block.h"
#include "tests/executor/fail.h"
#include "tests/executor/global_memory.h"
#include "tests/executor/shared_memory.h"

extern "C" char executor_shared_begin[], executor_shared_end[], executor_dynamic_shared[];

namespace autotune::fuzz {
namespace {

using testing::Moment;

constexpr std::size_t kNumbersInBuffer = 1 << 23;
constexpr std::uint16_t kSeveral = 0xffff;
constexpr unsigned kLanes = 32;

// The accesses of one kind to one cell. Blocks run one after another, so the first block and the last phase say all.
struct History {
  std::uint32_t first_block;  // 0 for none
  std::uint32_t phase;
  std::uint32_t warp_phase;
  std::uint32_t group_phase;
  std::uint32_t lanes;  // in that warp phase, and not yet ordered before the latest
  std::uint16_t warp;   // in that phase

  bool has_other_warp(const Moment& now) const { return phase == now.phase && warp != now.thread / kLanes; }
  std::uint32_t other_lanes(const Moment& now) const {
    if (phase != now.phase || warp_phase != now.warp_phase) return 0;
    return lanes & ~(1U << now.thread % kLanes) & ~(group_phase < now.group_phase ? now.group : 0);
  }

  bool is_unordered_with(const Moment& now) const {
    return first_block != 0 && (first_block != now.block || has_other_warp(now) || other_lanes(now) != 0);
  }

  void add(const Moment& now) {
    if (first_block == 0) first_block = now.block;
    warp = has_other_warp(now) ? kSeveral : now.thread / kLanes;
    lanes = other_lanes(now) | 1U << now.thread % kLanes;
    group_phase = now.group_phase;
    phase = now.phase;
    warp_phase = now.warp_phase;
  }
};

// A number of global memory, or a byte of shared memory.
struct Cell {
  std::uint32_t age;  // the run, or for shared memory the block, that the histories are from
  History reads, writes, atomics;
  std::uint32_t touched_in, written_in;  // the latest runs of the original that did
  std::uint64_t expected;
};

struct Region {
  char* begin;
  std::size_t bytes;
  Contents contents;
  Cell* cells;
  bool is_shared;
};

struct Written {
  const Region* region;
  std::size_t index;
};

std::vector<Region> regions;
std::vector<Written> written_by_original;
std::uint32_t run = 0;
std::uint32_t original_run = 0;
bool is_watching = false;
Observed observed;
Moment latest_access;  // to global memory
const char* latest_address = nullptr;
unsigned latest_storing_block = 0;

void* zero_pages(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) testing::fail("no address space for a buffer");
  return pages;
}

void add_region(char* begin, std::size_t count, const Contents& contents, bool is_shared) {
  regions.push_back(
      {begin, count * contents.bytes, contents, static_cast<Cell*>(zero_pages(count * sizeof(Cell))), is_shared});
}

void report(const char* what, const Region& region, std::size_t index) {
  if (!observed.problem.empty()) return;
  const std::string element = std::to_string(static_cast<long>(index - kNumbersInBuffer / 2));
  observed.problem =
      what + (region.is_shared ? " shared memory"
                               : " number " + element + " of buffer " + std::to_string(&region - regions.data()));
}

std::uint64_t first_value(const Region& region, std::size_t index) {
  std::uint64_t bits = (index * kMostBuffers + (&region - regions.data())) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
  bits ^= bits >> 29;
  const double real = region.contents.mask != ~0ULL ? static_cast<double>(bits & region.contents.mask)
                                                    : static_cast<double>(bits >> 11) * 0x1p-52 - 1;
  if (!region.contents.is_real) return bits & region.contents.mask & ~0ULL >> (64 - 8 * region.contents.bytes);
  return region.contents.bytes == sizeof(double) ? __builtin_bit_cast(std::uint64_t, real)
                                                 : __builtin_bit_cast(std::uint32_t, static_cast<float>(real));
}

std::uint64_t last_value(const Region& region, std::size_t index) {
  if (region.cells[index].age != run) return first_value(region, index);
  std::uint64_t bits = 0;
  for (int byte = region.contents.bytes; byte-- > 0;)
    bits = bits << 8 | static_cast<unsigned char>(region.begin[index * region.contents.bytes + byte]);
  return bits;
}

void renew(const Region& region, std::size_t index, std::uint32_t age) {
  Cell& cell = region.cells[index];
  cell.age = age;
  cell.reads = cell.writes = cell.atomics = {};
  if (region.is_shared) return;
  const std::uint64_t bits = first_value(region, index);
  std::memcpy(region.begin + index * region.contents.bytes, &bits, region.contents.bytes);
}

void check_footprint(const Region& region, std::size_t index, bool writes) {
  Cell& cell = region.cells[index];
  observed.stores += writes;
  if (run == original_run) {
    // Its next stride may lead out of the buffer, where nothing is watched or set anew.
    if (index >= kNumbersInBuffer / 8 * 7) report("an access too near the end:", region, index);
    cell.touched_in = run;
    if (writes && std::exchange(cell.written_in, run) != run) written_by_original.push_back({&region, index});
  } else if ((writes ? cell.written_in : cell.touched_in) != original_run) {
    report(writes ? "only the variant writes" : "only the variant reads", region, index);
  }
}

// The order of threads has no part in the sum, since each runs on until it must wait.
void add_to_order(const char* address, bool writes, const Moment& now) {
  if (now.phase == latest_access.phase && now.thread == latest_access.thread &&
      now.warp_phase == latest_access.warp_phase) {
    const auto step = static_cast<std::uint64_t>(address - latest_address);
    observed.order += step * step * 0x9e3779b97f4a7c15 >> 7;
  }
  latest_access = now;
  latest_address = address;
  observed.storing_blocks += writes && std::exchange(latest_storing_block, now.block) != now.block;
}

void touch(const Region& region, std::size_t index, AccessKind kind, const Moment& now) {
  Cell& cell = region.cells[index];
  if (const std::uint32_t age = region.is_shared ? now.block : run; cell.age != age) renew(region, index, age);
  if (cell.writes.is_unordered_with(now) || (kind != AccessKind::kRead && cell.reads.is_unordered_with(now)) ||
      (kind != AccessKind::kAtomic && cell.atomics.is_unordered_with(now)))
    report("a race on", region, index);
  (kind == AccessKind::kRead ? cell.reads : kind == AccessKind::kWrite ? cell.writes : cell.atomics).add(now);

  if (!region.is_shared) {
    check_footprint(region, index, kind != AccessKind::kRead);
  } else if (run == original_run && cell.writes.first_block == 0) {
    // A variant may do this in threads that it masks.
    report("a read of unwritten", region, index);
  }
}

}  // namespace

// access_plugin.cpp puts a call before every access that may be to global or shared memory.
extern "C" void fuzz_observe_access(const char* address, std::size_t bytes, AccessKind kind) {
  if (!is_watching) return;
  for (const Region& region : regions) {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(region.begin);
    if (offset >= region.bytes) continue;
    const int shift = __builtin_ctz(region.contents.bytes);
    observed.packs += !region.is_shared && bytes >> shift > 1;
    observed.shared_reads += region.is_shared && kind == AccessKind::kRead;
    const Moment now = testing::current_moment();
    if (!region.is_shared) add_to_order(address, kind != AccessKind::kRead, now);
    for (std::size_t index = offset >> shift; index << shift < offset + bytes; ++index) touch(region, index, kind, now);
    return;
  }
}

char* set_buffer(std::size_t index, const Contents& contents) {
  if (index == regions.size())
    add_region(static_cast<char*>(zero_pages(kNumbersInBuffer * sizeof(double))), kNumbersInBuffer, contents, false);
  Region& region = regions[index];
  region.contents = contents;
  region.bytes = kNumbersInBuffer * contents.bytes;
  testing::add_allocation(region.begin, region.bytes);
  return region.begin + region.bytes / 2;
}

void begin_run(bool is_original) {
  if (run++ == 0) {
    add_region(executor_shared_begin, executor_shared_end - executor_shared_begin, {.bytes = 1}, true);
    add_region(executor_dynamic_shared, testing::kMostDynamicSharedBytes, {.bytes = 1}, true);
  }
  if (is_original) {
    original_run = run;
    written_by_original.clear();
  }
  is_watching = true;
}

Observed end_run() {
  is_watching = false;
  for (const auto& [region, index] : written_by_original) {
    std::uint64_t& expected = region->cells[index].expected;
    if (run == original_run) expected = last_value(*region, index);
    if (last_value(*region, index) != expected) report("another value in", *region, index);
  }
  return std::exchange(observed, {});
}

}  // namespace autotune::fuzz
