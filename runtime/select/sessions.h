#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/select/session.h"

namespace autotune::runtime {

// A kernel's sessions, one for each context that it has met. Never destroyed: a context's events and modules cannot be
// freed once it is gone, and nothing tells when that is.
class Sessions {
 public:
  Sessions(const Description& description, const Settings& settings) : description_(description), settings_(settings) {}

  // That of this thread's context. A thread without one is given what the CUDA runtime would give it. Throws Error.
  Session& current();

  // Reads the finished times in this thread's context, if there is a session for it.
  void collect();

 private:
  struct Slot {
    std::once_flag loading;
    std::unique_ptr<Session> session;
    std::string failure;
  };

  unsigned long long enter_context() const;

  const Description& description_;
  const Settings& settings_;
  std::mutex mutex_;
  std::map<unsigned long long, Slot> slots_;  // by an ID, which unlike a handle is new after cudaDeviceReset()
};

}  // namespace autotune::runtime
