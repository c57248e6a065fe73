#pragma once

#include <ucontext.h>

#include <cstddef>

namespace autotune::testing {

// A function on a stack of its own, which AddressSanitizer is told about.
class Fiber {
 public:
  // Each time that `body` returns the fiber suspends, and the next resume() calls it afresh.
  explicit Fiber(void (*body)());
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // From the main stack only. Returns when the fiber suspends.
  void resume();

  // From a fiber only.
  static void suspend();

 private:
  [[noreturn]] static void start();

  void (*body_)();
  char* mapping_;
  ucontext_t context_{};
};

}  // namespace autotune::testing
