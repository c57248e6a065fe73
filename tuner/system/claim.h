// A name that only one on this machine can hold at a time.
//
// It is a socket's name in Linux's abstract namespace. Nothing listens on it, it leaves no file, and it is free as soon
// as its holder ends.
#pragma once

#include <string>
#include <utility>

#include "tuner/system/clock.h"

namespace autotune::tuner {

class Claim {
 public:
  Claim() = default;
  // It holds nothing if the name was not free in time.
  Claim(const std::string& name, Seconds patience);
  ~Claim();
  Claim(Claim&& other) noexcept : socket_(std::exchange(other.socket_, -1)) {}
  Claim& operator=(Claim&& other) noexcept {
    std::swap(socket_, other.socket_);
    return *this;
  }

  bool is_held() const { return socket_ >= 0; }

 private:
  int socket_ = -1;
};

}  // namespace autotune::tuner
