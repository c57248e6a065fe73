#include "tuner/system/stack_guard.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <tuple>
#include <utility>

namespace autotune::tuner {
namespace {

const StackGuard* current = nullptr;

}  // namespace

void give_threads_deep_stacks() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16 << 20);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

StackGuard::StackGuard(std::string message, int status)
    : message_(std::move(message)), status_(status), spare_stack_(1 << 16) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  void* end = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &end, &bytes);
  pthread_attr_destroy(&attributes);
  stack_end_ = static_cast<const char*>(end);

  current = this;
  const stack_t spare{.ss_sp = spare_stack_.data(), .ss_size = spare_stack_.size()};
  sigaltstack(&spare, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

StackGuard::~StackGuard() {
  std::signal(SIGSEGV, SIG_DFL);
  const stack_t none{.ss_flags = SS_DISABLE};
  sigaltstack(&none, nullptr);
}

void StackGuard::on_fault(int signal, siginfo_t* fault, void* /*context*/) {
  constexpr std::ptrdiff_t kLargestFrame = 1 << 20;
  if (std::abs(static_cast<const char*>(fault->si_addr) - current->stack_end_) > kLargestFrame) {
    std::signal(signal, SIG_DFL);  // a real crash, which now happens again
    return;
  }
  std::ignore = write(STDERR_FILENO, current->message_.data(), current->message_.size());
  _exit(current->status_);
}

}  // namespace autotune::tuner
