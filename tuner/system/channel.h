#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tuner/system/clock.h"

namespace autotune::tuner {

// One end of a connection that carries whole messages between two processes.
class Channel {
 public:
  // Where a child process finds its end.
  static constexpr int kChildDescriptor = 3;

  static std::pair<Channel, Channel> connected_pair();

  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(Channel&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Channel& operator=(Channel&&) = delete;
  ~Channel() { close(); }

  int descriptor() const { return descriptor_; }
  void close();

  // A message to an end that has closed is dropped. The next receive() shows that.
  void send(std::string_view message) const;

  // False if neither a message nor the other end's closing came in time.
  bool wait(Seconds limit) const;

  // Nothing once the other end has closed.
  std::optional<std::string> receive() const;

 private:
  int descriptor_;
};

}  // namespace autotune::tuner
