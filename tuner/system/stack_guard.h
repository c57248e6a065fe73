#pragma once

#include <csignal>
#include <string>
#include <vector>

namespace autotune::tuner {

// Threads that start from now on can walk a tree as deep as the limits allow. By default they get as much stack as the
// main thread, but only 2 MiB if that has no limit, as on many clusters.
void give_threads_deep_stacks();

// While it lives, running out of this thread's stack ends the process with a message and a status, and not with a
// crash. Clang recurses into some nested code without a limit. One at a time.
class StackGuard {
 public:
  StackGuard(std::string message, int status);
  ~StackGuard();
  StackGuard(const StackGuard&) = delete;
  StackGuard& operator=(const StackGuard&) = delete;

 private:
  static void on_fault(int signal, siginfo_t* fault, void* context);

  std::string message_;
  int status_;
  const char* stack_end_ = nullptr;  // its lowest address
  std::vector<char> spare_stack_;
};

}  // namespace autotune::tuner
