// Lets the tool's runs on one machine take turns at a GPU. Otherwise the driver gives each a slice of a millisecond or
// two, and the time of a longer kernel holds the others' slices.
#pragma once

#include <atomic>
#include <string>

#include "tuner/system/claim.h"
#include "tuner/system/clock.h"

namespace autotune::tuner {

class GpuTurns {
 public:
  // Until this is called, take() holds nothing.
  void share(const std::string& gpu_id, Seconds patience = Seconds(10));

  // A run that is stopped, or that watches a long program, must not hold up the others. So after a wait in vain the
  // work goes on without a turn, and there is no more waiting until the GPU has been seen free.
  Claim take();
  Seconds time_waited() const { return Seconds(waited_); }

 private:
  std::string name_;
  Seconds patience_{};
  std::atomic<bool> has_given_up_ = false;
  std::atomic<double> waited_ = 0;
};

}  // namespace autotune::tuner
