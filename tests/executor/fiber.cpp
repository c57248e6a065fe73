#include "tests/executor/fiber.h"

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>

#include "tests/executor/fail.h"

namespace autotune::testing {
namespace {

// A sanitizer's report is written on the stack of the thread that caused it. Untouched pages cost nothing.
constexpr std::size_t kStackBytes = std::size_t{512} << 10;
constexpr std::size_t kGuardBytes = std::size_t{64} << 10;

Fiber* running = nullptr;
ucontext_t main_context;
const void* main_stack = nullptr;
std::size_t main_stack_bytes = 0;

// AddressSanitizer intercepts swapcontext and forgets the guard zones on the target's stack, which would hide an
// overrun of a local array after a barrier.
void switch_context(ucontext_t& from, const ucontext_t& to) {
  volatile bool left = false;
  getcontext(&from);
  if (left) return;
  left = true;
  setcontext(&to);
}

}  // namespace

Fiber::Fiber(void (*body)())
    : body_(body),
      mapping_(static_cast<char*>(mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0))) {
  if (mapping_ == MAP_FAILED || mprotect(mapping_, kGuardBytes, PROT_NONE) != 0) fail("no memory for a thread's stack");
  getcontext(&context_);
  context_.uc_stack.ss_sp = mapping_ + kGuardBytes;
  context_.uc_stack.ss_size = kStackBytes;
  makecontext(&context_, start, 0);
}

Fiber::~Fiber() { munmap(mapping_, kGuardBytes + kStackBytes); }

void Fiber::resume() {
  running = this;
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, mapping_ + kGuardBytes, kStackBytes);
  switch_context(main_context, context_);
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, main_stack, main_stack_bytes);
  switch_context(running->context_, main_context);
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void Fiber::start() {
  __sanitizer_finish_switch_fiber(nullptr, &main_stack, &main_stack_bytes);
  while (true) {
    running->body_();
    suspend();
  }
}

}  // namespace autotune::testing
