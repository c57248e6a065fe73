#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace autotune::runtime {

// 64-bit FNV-1a, in hexadecimal. Unlike std::hash it is the same in every build, so files can be named by it.
inline std::string digest(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[hash >> shift & 15];
  return digits;
}

}  // namespace autotune::runtime
