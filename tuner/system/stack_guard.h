#pragma once

#include <csignal>
#include <string>
#include <vector>

namespace autotune::tuner {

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
