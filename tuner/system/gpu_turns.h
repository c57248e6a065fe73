// Lets the tool's runs on one machine take turns at a GPU. Otherwise the driver gives each a slice of a millisecond or
// two, and the time of a longer kernel holds the others' slices.
//
// A turn lasts over requests that follow each other closely, up to a limit. So runs share the GPU by time, and one with
// many short requests does not wait for a long one of each other run before every one of them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "tuner/system/claim.h"
#include "tuner/system/clock.h"

namespace autotune::tuner {

class GpuTurns {
  struct Held {
    Claim claim;
    Stopwatch age;
  };

 public:
  struct Times {
    Seconds patience{10};
    Seconds longest_turn{0.7};  // a request that has begun is not cut short
    Seconds longest_pause{0.02};
  };

  // For one request. It must not outlive the GpuTurns.
  class Turn {
   public:
    Turn() = default;
    Turn(GpuTurns& turns, Held held) : turns_(&turns), held_(std::move(held)) {}
    Turn(Turn&&) = default;
    ~Turn();

    bool is_held() const { return held_.claim.is_held(); }

   private:
    GpuTurns* turns_ = nullptr;
    Held held_;
  };

  // Until this is called, take() holds nothing.
  void share(const std::string& gpu_id) { share(gpu_id, Times{}); }
  void share(const std::string& gpu_id, const Times& times);

  // A run that is stopped, or that watches a long program, must not hold up the others. So after a wait in vain the
  // work goes on without a turn, and there is no more waiting until the GPU has been seen free.
  Turn take();
  Seconds time_waited() const { return Seconds(waited_); }

 private:
  void pause(Held held);
  void end_long_pauses(const std::stop_token& stop);

  std::string name_;
  Times times_;
  std::atomic<bool> has_given_up_ = false;
  std::atomic<double> waited_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Held paused_;
  unsigned pauses_ = 0;
  std::jthread ender_;
};

}  // namespace autotune::tuner
