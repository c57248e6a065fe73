#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

#include "runtime/device.h"
#include "tuner/worker/replay.h"

namespace autotune::tuner {

// Holds what a precise twin leaves in the arena, and measures how far other results are from that. The error of a float
// is relative to its own magnitude plus the mean magnitude of those that the original gets wrong, so that a sum which
// cancels to almost nothing does not look far off. A region's error is the largest of its floats'.
class Accuracy {
 public:
  // Runs the twin. `originals` is the arena as the original leaves it. Throws VariantFailure.
  Accuracy(const runtime::Device& device, const Replay& replay, runtime::DeviceSpan originals, TwinBinary twin);

  const TwinBinary& twin() const { return twin_; }

  // Whether the region holds only floats, and may get values that are computed from the reordered sums.
  bool covers(std::size_t region) const { return known_.contains(region); }

  // Of such a region in the working arena. Throws VariantFailure if it is clearly less accurate than the original's.
  rewriter::SumErrors check(std::size_t region) const;

 private:
  // With the same layout as in accuracy.cu. Errors are in units of the last place.
  struct Deviation {
    std::uint64_t differing = 0;
    std::uint64_t unlike = 0;  // in being a NaN or an infinity
    double magnitude = 0;
    double largest = 0;
    std::array<std::uint64_t, 12> above{};  // how many errors are over 4, 16, 64 and so on
  };
  struct Known {
    double typical = 0;
    Deviation original;
  };

  void run_twin();
  Deviation measure(runtime::DeviceSpan arena, std::size_t region, double typical) const;

  const Replay& replay_;
  runtime::DeviceSpan originals_;
  TwinBinary twin_;
  runtime::Module module_;
  LaunchShape shape_;
  runtime::DeviceMemory twins_;
  runtime::DeviceMemory deviation_;
  std::map<std::size_t, Known> known_;  // by region
};

}  // namespace autotune::tuner
