#include "tuner/system/gpu_turns.h"

namespace autotune::tuner {

void GpuTurns::share(const std::string& gpu_id, Seconds patience) {
  name_ = "cuda-autotune-" + gpu_id;
  patience_ = patience;
}

Claim GpuTurns::take() {
  if (name_.empty()) return {};
  const Seconds patience = has_given_up_ ? Seconds(0) : patience_;
  // A run that has just had its turn must pass this first, so it cannot take the lock again before one that waits.
  const Stopwatch stopwatch;
  const Claim next_in_line(name_ + "-next", patience);
  Claim turn(name_, patience - stopwatch.elapsed());
  has_given_up_ = !turn.is_held();
  waited_ += stopwatch.elapsed().count();
  return turn;
}

}  // namespace autotune::tuner
