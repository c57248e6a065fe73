#include "runtime/select/sessions.h"

#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "runtime/select/capturing.h"

namespace autotune::runtime {
namespace {

std::optional<unsigned long long> context_id() {
  unsigned long long id = 0;
  return driver().cuCtxGetId(nullptr, &id) == CUDA_SUCCESS ? std::optional(id) : std::nullopt;
}

// A program that queues all its launches and then waits gives no later launch the chance to read their times. They are
// read as it exits, for the next process. CUDA has started by now, so it ends after that.
void collect_at_exit(Sessions& sessions) {
  struct Waiting {
    std::mutex mutex;
    std::map<Sessions*, pid_t> owners;  // a forked child cannot use its parent's contexts
  };
  static Waiting& waiting = *new Waiting;  // never destroyed, since a static object's destructor may launch
  [[maybe_unused]] static const int registered = std::atexit([] {
    const std::scoped_lock lock(waiting.mutex);
    for (const auto& [each, owner] : waiting.owners)
      if (owner == getpid()) each->collect();
  });
  const std::scoped_lock lock(waiting.mutex);
  waiting.owners[&sessions] = getpid();
}

}  // namespace

unsigned long long Sessions::enter_context() const {
  if (const auto id = context_id()) return *id;
  if (description_.cuda) {
    description_.cuda->enter_context();
  } else {
    CUcontext primary = nullptr;
    check(driver().cuDevicePrimaryCtxRetain(&primary, Device::first().handle), "creating a CUDA context");
    check(driver().cuCtxSetCurrent(primary), "entering the CUDA context");
  }
  if (const auto id = context_id()) return *id;
  throw Error("there is no CUDA context");
}

Session& Sessions::current() {
  const unsigned long long id = enter_context();
  std::unique_lock lock(mutex_);
  Slot& slot = slots_[id];
  if (slot.session) return *slot.session;
  lock.unlock();

  // Compiling takes long, and other contexts need not wait for it.
  std::call_once(slot.loading, [&] {
    try {
      const BesideCaptures beside_captures;
      auto session = std::make_unique<Session>(description_, settings_);
      collect_at_exit(*this);
      const std::scoped_lock publishing(mutex_);
      slot.session = std::move(session);
    } catch (const std::exception& error) {
      slot.failure = error.what();
    }
  });
  if (!slot.session) throw Error(slot.failure);
  return *slot.session;
}

void Sessions::collect() {
  const std::optional<unsigned long long> id = context_id();
  const std::scoped_lock lock(mutex_);
  const auto slot = id ? slots_.find(*id) : slots_.end();
  if (slot != slots_.end() && slot->second.session) slot->second.session->collect();
}

}  // namespace autotune::runtime
