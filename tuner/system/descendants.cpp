#include "tuner/system/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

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

}  // namespace autotune::tuner
