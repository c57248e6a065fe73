#include "tuner/system/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tuner/system/process.h"

namespace autotune::tuner {
namespace {

std::set<pid_t> children() {
  std::set<pid_t> ids;
  for (const std::filesystem::path& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream list(thread / "children");
    for (pid_t id = 0; list >> id;) ids.insert(id);
  }
  return ids;
}

}  // namespace

Descendants::Descendants() : earlier_(children()) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void Descendants::ask_to_end(Seconds limit) const {
  std::set<pid_t> left = children();
  std::erase_if(left, [&](pid_t id) { return earlier_.contains(id); });
  for (const pid_t id : left) kill(id, SIGTERM);
  const auto has_ended = [](pid_t id) {
    siginfo_t info{};
    return waitid(P_PID, id, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  };
  for (const Stopwatch stopwatch; !left.empty() && stopwatch.elapsed() < limit; std::erase_if(left, has_ended))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

void Descendants::end(Seconds limit) const {
  // Each round's deaths hand the next generation over.
  for (const Stopwatch stopwatch; stopwatch.elapsed() < limit;
       std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    std::set<pid_t> left = children();
    std::erase_if(left, [&](pid_t id) { return earlier_.contains(id); });
    if (left.empty()) return;
    for (const pid_t id : left) {
      kill(id, SIGKILL);
      waitpid(id, nullptr, WNOHANG);
    }
  }
}

Orphans::Orphans() : earlier_(children()) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::set<pid_t> Orphans::groups() const {
  std::set<pid_t> groups;
  // One that has just ended may have handed over children that the list lacks.
  for (bool has_reaped = true; has_reaped && groups.empty();) {
    has_reaped = false;
    const std::set<pid_t> all = children();
    const std::set<pid_t> owned = Process::ids();
    for (const pid_t id : all) {
      if (earlier_.contains(id) || owned.contains(id)) continue;
      const pid_t group = getpgid(id);
      const pid_t ended = waitpid(id, nullptr, WNOHANG);
      if (ended == 0 && group > 0 && group != getpgrp()) groups.insert(group);
      has_reaped |= ended == id;
    }
  }
  return groups;
}

}  // namespace autotune::tuner
