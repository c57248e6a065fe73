#include "tuner/system/gpu_turns.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <thread>

namespace autotune::tuner {
namespace {

// A socket with that name, or -1.
int claim(const std::string& name, Seconds patience) {
  constexpr Seconds kPollTime{0.0002};
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const int claimed = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (claimed < 0) return -1;
  for (const Stopwatch stopwatch;; std::this_thread::sleep_for(kPollTime)) {
    if (bind(claimed, reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + 1 + length) == 0)
      return claimed;
    if (errno != EADDRINUSE || stopwatch.elapsed() >= patience) break;
  }
  close(claimed);
  return -1;
}

}  // namespace

GpuTurns::Turn::~Turn() {
  if (is_held()) close(socket_);
}

void GpuTurns::share(const std::string& gpu_id, Seconds patience) {
  name_ = "cuda-autotune-" + gpu_id;
  patience_ = patience;
}

GpuTurns::Turn GpuTurns::take() {
  if (name_.empty()) return Turn();
  const Seconds patience = has_given_up_ ? Seconds(0) : patience_;
  // A run that has just had its turn must pass this first, so it cannot take the lock again before one that waits.
  const Stopwatch stopwatch;
  const Turn next_in_line(claim(name_ + "-next", patience));
  const int turn = claim(name_, patience - stopwatch.elapsed());
  has_given_up_ = turn < 0;
  waited_ += stopwatch.elapsed().count();
  return Turn(turn);
}

}  // namespace autotune::tuner
