// Findings that only the counters show: what a kernel with no other fault waits for, or which arithmetic it is bound
// by.
#include <fmt/format.h>

#include <algorithm>

#include "tuner/explain/explain.h"

namespace autotune::tuner {
namespace {

using Kind = rewriter::Finding::Kind;

struct Wait {
  Kind kind;
  const char* counter;
  double least_percent;
  const char* what;
  const char* cause;
  const char* advice;
};

constexpr Wait kWaits[] = {
    {Kind::kMemoryLatency, "memory_wait_percent", 50, "for global or local memory",
     "A load takes hundreds of cycles. Memory reaches its full speed only with many loads on their way at once, and a "
     "load that follows a store through another pointer, or a branch on data, cannot start early.",
     "Load the values of several iterations before using any, mark pointers that do not overlap __restrict__, or "
     "spread the work over more threads."},
    {Kind::kBarrierWait, "barrier_wait_percent", 30, "at barriers",
     "At a barrier every warp of the block waits for the slowest, also those that had nothing to do.",
     "Give the block's work to one warp, which needs only __syncwarp, or do more work between two barriers."},
};

struct Arithmetic {
  std::string_view counter;
  const char* advice;
};

constexpr Arithmetic kArithmetic[] = {
    {"fp64_percent",
     "If floats are exact enough, look for constants without an f, and for calls such as pow and exp on doubles."},
    {"special_percent",
     "Divide once and multiply by the reciprocal, keep results of sqrt, exp and the like that are used again, and "
     "avoid conversions between integers, floats and doubles in loops."},
    {"integer_percent",
     "Look for division and remainder by values that are known only at run time, and for indices of 64 bits."},
};

void weigh_arithmetic(const Evidence& evidence, Explanation& explanation) {
  const Bound& bound = *explanation.bound;
  const auto* unit = std::ranges::find(kArithmetic, bound.busiest.counter, &Arithmetic::counter);
  if (unit == std::end(kArithmetic)) return;
  add_finding(evidence, Kind::kCostlyArithmetic, fmt::format("the kernel is bound by {}", bound.busiest.label),
              "A multiprocessor has fewer units for this than for float arithmetic.", unit->advice, explanation)
      .evidence = fmt::format("That unit runs at {:.0f}% of its peak.", bound.percent);
}

void weigh_waits(const Evidence& evidence, Explanation& explanation) {
  const Counters counters(evidence.counters);
  for (const Wait& wait : kWaits) {
    const double percent = counters[wait.counter];
    if (percent < wait.least_percent) continue;
    JudgedFinding& finding =
        add_finding(evidence, wait.kind, fmt::format("warps wait {:.0f}% of their time {}", percent, wait.what),
                    wait.cause, wait.advice, explanation);
    finding.evidence = fmt::format("No unit runs at over {:.0f}% of its peak.", explanation.bound->percent);
    finding.part = std::min(percent, 99.0) / 100;
    finding.estimated_gain = estimate_gain(finding, evidence, explanation);
  }
}

}  // namespace

void weigh_bound(const Evidence& evidence, Explanation& explanation) {
  if (evidence.microseconds.value().median < kShortMicroseconds) return;
  if (explanation.bound->percent >= kBoundPercent) {
    weigh_arithmetic(evidence, explanation);
  } else {
    weigh_waits(evidence, explanation);
  }
}

}  // namespace autotune::tuner
