#include "tuner/system/gpu_turns.h"

namespace autotune::tuner {

GpuTurns::Turn::~Turn() {
  if (is_held() && held_.age.elapsed() < turns_->times_.longest_turn) turns_->pause(std::move(held_));
}

void GpuTurns::share(const std::string& gpu_id, const Times& times) {
  ender_ = {};
  name_ = "cuda-autotune-" + gpu_id;
  times_ = times;
  ender_ = std::jthread([this](const std::stop_token& stop) { end_long_pauses(stop); });
}

GpuTurns::Turn GpuTurns::take() {
  if (name_.empty()) return {};
  if (const std::lock_guard lock(mutex_); paused_.claim.is_held()) return {*this, std::exchange(paused_, {})};
  const Seconds patience = has_given_up_ ? Seconds(0) : times_.patience;
  // A run that has just had its turn must pass this first, so it cannot take the lock again before one that waits.
  const Stopwatch stopwatch;
  const Claim next_in_line(name_ + "-next", patience);
  Claim claim(name_, patience - stopwatch.elapsed());
  has_given_up_ = !claim.is_held();
  waited_ += stopwatch.elapsed().count();
  return {*this, Held{std::move(claim), Stopwatch()}};
}

void GpuTurns::pause(Held held) {
  const std::lock_guard lock(mutex_);
  paused_ = std::move(held);
  ++pauses_;
  changed_.notify_one();
}

void GpuTurns::end_long_pauses(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return paused_.claim.is_held(); })) {
    const unsigned seen = pauses_;
    if (!changed_.wait_for(lock, stop, times_.longest_pause, [&] { return pauses_ != seen; })) paused_ = {};
  }
}

}  // namespace autotune::tuner
