#include "tuner/system/core_turns.h"

#include <sched.h>

#include "tuner/system/cancellation.h"

namespace autotune::tuner {

std::vector<std::string> CoreTurns::own_cores() {
  std::vector<std::string> names;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return names;
  for (int core = 0; core < CPU_SETSIZE; ++core)
    if (CPU_ISSET(core, &cores)) names.push_back("cuda-autotune-core-" + std::to_string(core));
  return names;
}

Claim CoreTurns::free_core() const {
  for (const std::string& core : cores_)
    if (Claim claim(core, Seconds(0)); claim.is_held()) return claim;
  return {};
}

CoreTurns::Turn::Turn(CoreTurns& turns) : turns_(turns) {
  constexpr Seconds kPollTime{0.02};
  std::unique_lock lock(turns.mutex_);
  const auto place = turns.waiting_.insert(turns.waiting_.end(), this);
  for (; !CancellableWaits::are_cancelled(); turns.changed_.wait_for(lock, kPollTime)) {
    if (place != turns.waiting_.begin()) continue;
    core_ = turns.free_core();
    if (core_.is_held() || turns.at_work_ == 0) break;
  }
  turns.waiting_.erase(place);
  ++turns.at_work_;
  turns.changed_.notify_all();
}

CoreTurns::Turn::~Turn() {
  const std::scoped_lock lock(turns_.mutex_);
  core_ = {};
  --turns_.at_work_;
  turns_.changed_.notify_all();
}

}  // namespace autotune::tuner
