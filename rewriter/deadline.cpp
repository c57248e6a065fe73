#include "rewriter/deadline.h"

#include <algorithm>
#include <utility>

namespace autotune::rewriter {

Deadline::Deadline(Allowance allowance, std::stop_token stop)
    : allowance_(allowance), stop_(std::move(stop)), outer_(std::exchange(innermost_, this)) {
  next_check_ = 0;
}

Allowance Deadline::left() {
  Allowance least;
  for (const Deadline* each = innermost_; each != nullptr; each = each->outer_) {
    if (each->stop_.stop_requested()) return {0, 0};
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - each->start_;
    least.seconds = std::min(least.seconds, each->allowance_.seconds - elapsed.count());
    least.steps = std::min(least.steps, each->allowance_.steps - static_cast<double>(steps_ - each->first_step_));
  }
  return least;
}

void Deadline::check() {
  constexpr std::uint64_t kStepsBetweenChecks = 1024;
  next_check_ = steps_ + kStepsBetweenChecks;
  if (const Allowance rest = left(); rest.seconds > 0 && rest.steps > 0) return;
  for (Deadline* each = innermost_; each != nullptr; each = each->outer_) each->has_interrupted_ = true;
  throw OutOfTime();
}

}  // namespace autotune::rewriter
