// Lets one thread call off another's waits for child processes, however deep in calls they are.
#pragma once

#include <stop_token>
#include <utility>

namespace autotune::tuner {

// While this lives and once `stop` is requested, this thread's waits on a Process or a Channel end as if their time
// were up.
class CancellableWaits {
 public:
  explicit CancellableWaits(std::stop_token stop) : outer_(std::exchange(current_, std::move(stop))) {}
  ~CancellableWaits() { current_ = outer_; }
  CancellableWaits(const CancellableWaits&) = delete;
  CancellableWaits& operator=(const CancellableWaits&) = delete;

  static bool are_cancelled() { return current_.stop_requested(); }

 private:
  static inline thread_local std::stop_token current_;
  std::stop_token outer_;
};

}  // namespace autotune::tuner
