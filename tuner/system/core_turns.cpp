#include "tuner/system/core_turns.h"

#include <fmt/format.h>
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

std::string CoreTurns::name_of_need(std::size_t at_work) const {
  return fmt::format("{}-of-{}-wanted-with-{}", cores_.empty() ? "" : cores_.front(), cores_.size(), at_work);
}

bool CoreTurns::another_needs_more() const {
  for (std::size_t theirs = 1; theirs < at_work_; ++theirs)
    if (!Claim(name_of_need(theirs), Seconds(0)).is_held()) return true;
  return false;
}

CoreTurns::Turn::Turn(CoreTurns& turns) : turns_(turns) {
  constexpr Seconds kPollTime{0.02};
  std::unique_lock lock(turns.mutex_);
  const auto place = turns.waiting_.insert(turns.waiting_.end(), this);
  Claim need;
  for (Stopwatch yielding; !CancellableWaits::are_cancelled(); turns.changed_.wait_for(lock, kPollTime)) {
    need = {};
    const bool is_next = place == turns.waiting_.begin();
    Claim core = is_next ? turns.free_core() : Claim();
    if (!core.is_held()) yielding = {};
    if (!is_next) continue;
    if (turns.at_work_ == 0 ||
        (core.is_held() && (yielding.elapsed() > turns.longest_yield_ || !turns.another_needs_more()))) {
      core_ = std::move(core);
      break;
    }
    need = Claim(turns.name_of_need(turns.at_work_), Seconds(0));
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
