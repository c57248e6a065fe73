#include "tuner/launch/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace autotune::tuner {
namespace {

using rewriter::Scalar;
using Kind = Scalar::Kind;

struct NamedType {
  std::string_view name;
  Scalar type;
};

constexpr NamedType kTypes[] = {
    {"bool", {Kind::kBool, 1}},       {"int8", {Kind::kSigned, 1}},       {"int16", {Kind::kSigned, 2}},
    {"int32", {Kind::kSigned, 4}},    {"int64", {Kind::kSigned, 8}},      {"uint8", {Kind::kUnsigned, 1}},
    {"uint16", {Kind::kUnsigned, 2}}, {"uint32", {Kind::kUnsigned, 4}},   {"uint64", {Kind::kUnsigned, 8}},
    {"float16", {Kind::kFloat, 2}},   {"bfloat16", {Kind::kBfloat16, 2}}, {"float32", {Kind::kFloat, 4}},
    {"float64", {Kind::kFloat, 8}}};

// TOML's integers are signed, so a uint64 stops where an int64 does.
std::pair<std::int64_t, std::int64_t> integer_range(Scalar type) {
  if (type.kind == Kind::kBool) return {0, 1};
  const std::size_t bits = std::min<std::size_t>(63, 8 * type.bytes - (type.kind == Kind::kSigned ? 1 : 0));
  const std::int64_t most = std::numeric_limits<std::int64_t>::max() >> (63 - bits);
  return {type.kind == Kind::kSigned ? -most - 1 : 0, most};
}

double largest_float(Scalar type) {
  if (type == Scalar{Kind::kFloat, 2}) return 65504;
  return type.bytes < 8 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

template <class Value>
void store(Value value, std::byte* to) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace

double to_double(const Number& number) {
  const auto* integer = std::get_if<std::int64_t>(&number);
  return integer != nullptr ? static_cast<double>(*integer) : std::get<double>(number);
}

bool is_floating(Scalar type) { return type.kind == Kind::kFloat || type.kind == Kind::kBfloat16; }

std::string_view type_name(Scalar type) {
  const auto* found = std::ranges::find(kTypes, type, &NamedType::type);
  return found == std::end(kTypes) ? "" : found->name;
}

std::optional<Scalar> type_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &NamedType::name);
  return found == std::end(kTypes) ? std::nullopt : std::optional(found->type);
}

std::string type_names() {
  std::string names;
  for (const NamedType& named : kTypes) names += fmt::format("{}{}", names.empty() ? "" : ", ", named.name);
  return names;
}

bool fits(const Number& number, Scalar type) {
  if (is_floating(type)) return !std::isfinite(to_double(number)) || std::abs(to_double(number)) <= largest_float(type);
  const auto* integer = std::get_if<std::int64_t>(&number);
  const auto [least, most] = integer_range(type);
  return integer != nullptr && least <= *integer && *integer <= most;
}

std::string describe_values(Scalar type) {
  if (is_floating(type)) return fmt::format("a number that fits a {}", type_name(type));
  if (type.kind == Kind::kBool) return "true or false";
  const auto [least, most] = integer_range(type);
  return fmt::format("an integer from {} to {}", least, most);
}

void encode(const Number& number, Scalar type, std::byte* to) {
  if (!is_floating(type)) {
    const std::int64_t value = std::get<std::int64_t>(number);
    std::memset(to, value < 0 ? 0xff : 0, type.bytes);
    std::memcpy(to, &value, std::min(type.bytes, sizeof value));
  } else if (type.kind == Kind::kBfloat16) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(to_double(number)));
    store(static_cast<std::uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16), to);  // to nearest, ties to even
  } else if (type.bytes == 2) {
    store(static_cast<_Float16>(to_double(number)), to);
  } else if (type.bytes == 4) {
    store(static_cast<float>(to_double(number)), to);
  } else {
    store(to_double(number), to);
  }
}

}  // namespace autotune::tuner
