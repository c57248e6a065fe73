#include "tuner/system/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>

#include "tuner/system/cancellation.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

bool receive_exactly(int descriptor, char* bytes, std::size_t size) {
  while (size > 0) {
    const ssize_t count = recv(descriptor, bytes, size, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes += count;
    size -= count;
  }
  return true;
}

}  // namespace

std::pair<Channel, Channel> Channel::connected_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot make a socket pair");
  return {Channel(ends[0]), Channel(ends[1])};
}

void Channel::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

void Channel::send(std::string_view message) const {
  const std::uint64_t size = message.size();
  const std::string frame = std::string(reinterpret_cast<const char*>(&size), sizeof size).append(message);
  for (std::size_t sent = 0; sent < frame.size();) {
    const ssize_t count = ::send(descriptor_, frame.data() + sent, frame.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return;
    sent += count;
  }
}

bool Channel::wait(Seconds limit) const {
  pollfd watched{.fd = descriptor_, .events = POLLIN};
  constexpr int kMillisecondsBetweenLooks = 10;
  const Stopwatch stopwatch;
  do {
    const int ready = poll(&watched, 1, limit > Seconds(0) ? kMillisecondsBetweenLooks : 0);
    if (ready > 0 || (ready < 0 && errno != EINTR)) return true;
  } while (stopwatch.elapsed() < limit && !CancellableWaits::are_cancelled());
  return false;
}

std::optional<std::string> Channel::receive() const {
  std::uint64_t size = 0;
  if (!receive_exactly(descriptor_, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string message(size, '\0');
  if (!receive_exactly(descriptor_, message.data(), size)) return std::nullopt;
  return message;
}

}  // namespace autotune::tuner
