#pragma once

#include <stop_token>

#include "rewriter/deadline.h"
#include "tuner/system/cancellation.h"

namespace autotune::tuner {

// While this lives and once `stop` is requested, this thread neither waits for a compiler nor goes on rewriting.
class Cancellable {
 public:
  explicit Cancellable(const std::stop_token& stop) : waits_(stop), rewriting_({}, stop) {}

 private:
  CancellableWaits waits_;
  rewriter::Deadline rewriting_;
};

}  // namespace autotune::tuner
