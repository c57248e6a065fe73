#pragma once

#include <atomic>
#include <csignal>

namespace autotune::tuner {

// While it lives, SIGINT is only noted, and does not interrupt the run. One at a time.
class CtrlC {
 public:
  CtrlC() {
    was_pressed_ = false;
    outer_ = std::signal(SIGINT, [](int) { was_pressed_ = true; });
    if (outer_ == SIG_IGN) std::signal(SIGINT, SIG_IGN);  // as in a script's background job
  }
  ~CtrlC() { std::signal(SIGINT, outer_); }
  CtrlC(const CtrlC&) = delete;
  CtrlC& operator=(const CtrlC&) = delete;

  static bool was_pressed() { return was_pressed_; }

 private:
  static inline std::atomic<bool> was_pressed_ = false;
  void (*outer_)(int) = nullptr;
};

}  // namespace autotune::tuner
