#include "tuner/system/claim.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <thread>

namespace autotune::tuner {

Claim::Claim(const std::string& name, Seconds patience) : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  constexpr Seconds kPollTime{0.0002};
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  if (socket_ < 0) return;
  for (const Stopwatch stopwatch;; std::this_thread::sleep_for(kPollTime)) {
    if (bind(socket_, reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + 1 + length) == 0)
      return;
    if (errno != EADDRINUSE || stopwatch.elapsed() >= patience) break;
  }
  close(std::exchange(socket_, -1));
}

Claim::~Claim() {
  if (is_held()) close(socket_);
}

}  // namespace autotune::tuner
