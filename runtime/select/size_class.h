// Launches that are alike enough to share one choice. Knows no CUDA.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>

#include "runtime/select/description.h"

namespace autotune::runtime {

// The block counts exactly. The other numbers count by their bit width, so 512 to 1023 are one class.
struct SizeClass {
  static constexpr std::size_t kMostSizes = 4;

  std::array<unsigned, 3> block{};
  std::array<std::uint8_t, 3> grid{};
  std::uint8_t shared_bytes = 0;
  std::array<std::uint8_t, kMostSizes> sizes{};

  static SizeClass of(const Description& description, const Call& call);

  auto operator<=>(const SizeClass&) const = default;
};

// Such as "block 16 x 16 x 1, grid 128-255 x 128-255 x 1, shared bytes 0, A.width 2048-4095".
std::string to_string(const SizeClass& size_class, const Description& description);

}  // namespace autotune::runtime
