#pragma once

#include <optional>
#include <vector>

#include "runtime/comparer.h"
#include "tuner/measure/gpu_results.h"
#include "tuner/worker/accuracy.h"
#include "tuner/worker/replay.h"
#include "tuner/worker/row_order.h"

namespace autotune::tuner {

// Holds what an original kernel leaves in the arena, and compares other kernels with that: every region, inputs too,
// and the gaps between them.
class Verifier {
 public:
  Verifier(const runtime::Device& device, const Replay& replay, const runtime::Comparer& comparer);

  Baseline learn(BoundKernel& original, const std::vector<rewriter::AppendedList>& lists = {});

  struct Agreement {
    Match match = Match::kIdentical;  // kFusedMultiplyAdd means very close, and the caller has yet to prove the rest
    rewriter::SumErrors errors;       // of a variant that has a twin
  };

  // Throws VariantFailure.
  Agreement compare(BoundKernel& variant);

  // The regions that the original changed.
  std::vector<std::size_t> outputs() const;

 private:
  // Gives the lists of the last run the expected order. True if some needed that.
  bool put_in_order() const;
  std::string weakness() const;
  bool writes_only_nans(std::size_t region) const;
  runtime::Difference difference_in(std::size_t region) const;

  const runtime::Device& device_;
  const Replay& replay_;
  const runtime::Comparer& comparer_;
  runtime::DeviceMemory expected_;
  std::vector<RowOrder> lists_;
  std::optional<Accuracy> accuracy_;  // for the latest twin

  // For each region that only float atomics write, the largest error between runs of the original.
  std::vector<double> spread_;
  std::vector<std::uint64_t> changed_bytes_;  // by the original, in each region
};

}  // namespace autotune::tuner
