// Numbers from a spec, as the bytes of a kernel's types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "rewriter/kernel_info.h"

namespace autotune::tuner {

using Number = std::variant<std::int64_t, double>;

double to_double(const Number& number);
bool is_floating(rewriter::Scalar type);

// Such as float32, uint8 and bool. A type that a spec cannot write has an empty name.
std::string_view type_name(rewriter::Scalar type);
std::optional<rewriter::Scalar> type_named(std::string_view name);
std::string type_names();

bool fits(const Number& number, rewriter::Scalar type);

// What fits, such as "an integer from 0 to 255".
std::string describe_values(rewriter::Scalar type);

void encode(const Number& number, rewriter::Scalar type, std::byte* to);

// SplitMix64's output at `position`. Specs that users keep rely on the sequence, so it must never change.
inline std::uint64_t random_bits(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t bits = seed + (position + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace autotune::tuner
