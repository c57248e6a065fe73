#pragma once

#include <sys/types.h>

#include <set>

#include "tuner/system/clock.h"

namespace autotune::tuner {

// All processes that this one starts from now on, and theirs. Those that leave their process group or lose their parent
// become this one's children, so that it can still end them.
class Descendants {
 public:
  Descendants();
  ~Descendants() { end(Seconds(1)); }
  Descendants(const Descendants&) = delete;
  Descendants& operator=(const Descendants&) = delete;

  // Sends SIGTERM to the children, and waits at most `limit` for them to end. They are left for their owners to reap.
  void ask_to_end(Seconds limit) const;

  // Kills them, and waits at most `limit` for them to be gone.
  void end(Seconds limit) const;

 private:
  // A shell can hand down children of its own, such as the tee in `> >(tee log)`.
  std::set<pid_t> earlier_;
};

// The processes that outlive their parent from now on, such as those that a script starts in the background.
class Orphans {
 public:
  Orphans();

  // The process groups of those that are still running.
  std::set<pid_t> groups() const;

 private:
  std::set<pid_t> earlier_;
};

}  // namespace autotune::tuner
