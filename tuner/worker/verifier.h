#pragma once

#include <vector>

#include "runtime/comparer.h"
#include "tuner/measure/gpu_results.h"
#include "tuner/worker/replay.h"

namespace autotune::tuner {

// Holds what an original kernel leaves in the arena, and compares other kernels with that: every region, inputs too,
// and the gaps between them.
class Verifier {
 public:
  Verifier(const Replay& replay, const runtime::Comparer& comparer);

  Baseline learn(BoundKernel& original);

  // Floats that are very close give kFusedMultiplyAdd, which the caller has yet to prove. Throws VariantFailure.
  Match compare(BoundKernel& variant) const;

 private:
  std::string weakness() const;
  bool writes_only_nans(std::size_t region) const;
  runtime::Difference difference_in(std::size_t region) const;

  const Replay& replay_;
  const runtime::Comparer& comparer_;
  runtime::DeviceMemory expected_;

  // For each region that only float atomics write, the largest error between runs of the original.
  std::vector<double> spread_;
};

}  // namespace autotune::tuner
