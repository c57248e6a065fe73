// Gives an Index a number in each of a warp's 32 lanes.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "rewriter/analysis/hardware.h"
#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/kernel_info.h"

namespace autotune::rewriter {

using LaneMask = std::uint32_t;

inline int warps_in(const Dim3& block) { return static_cast<int>((block.volume() + kWarpSize - 1) / kWarpSize); }

struct Lanes {
  std::array<std::int64_t, kWarpSize> values{};
  // In the other lanes the value is a stand-in: large for what is uniform, scattered for what is not.
  LaneMask known = ~LaneMask{0};

  // The lanes in which it is not known to be zero.
  LaneMask may_hold() const;
};

// kFromLaunch takes a size that the launch does not give as large.
enum class Parameters { kFromLaunch, kUnknown };

// One warp of a launch.
class Warp {
 public:
  // `launch` is the original kernel's, and `rule` the variant's. The block is by default the one in the middle.
  Warp(const ModelLaunch& launch, const LaunchRule& rule, int number, Parameters parameters,
       std::optional<Dim3> block = {});

  // The lanes that are threads of the block.
  LaneMask threads() const { return threads_; }

  void set_iteration(const Loop& loop, std::int64_t iteration);
  Lanes evaluate(const Index& index);

  // Of `active`, the lanes in which the condition is not known to be false.
  LaneMask where(const Index& condition, LaneMask active);
  // The most iterations that a lane makes. Leaves the loop at some iteration.
  std::int64_t trip_count(const Loop& loop, LaneMask active);

 private:
  const Lanes& evaluate(const Atom& atom);
  Lanes compute_atom(const Atom& atom);
  Lanes builtin(const Atom& atom) const;
  Lanes parameter(const Atom& atom) const;

  const ModelLaunch& launch_;
  LaunchShape shape_;
  Dim3 passed_grid_;
  Dim3 block_;
  int number_;
  Parameters parameters_;
  LaneMask threads_ = 0;
  std::map<const Atom*, std::int64_t> iterations_;
  std::map<std::int64_t, std::int64_t> copies_;  // by the bit of their axis
  std::unordered_map<const Atom*, Lanes> computed_;
  std::vector<const Atom*> varying_;  // those of them that vary with a loop or a copy
};

// Whether an atom is opaque and may differ between the lanes of one warp.
bool is_scattered(const Atom& atom, const Dim3& block);

// A loop's length, if the compiler can know it and it is at most `most`.
std::optional<std::int64_t> constant_trips(const Loop& loop, std::int64_t most = 1024);

}  // namespace autotune::rewriter
