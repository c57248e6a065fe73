// Launch geometry as the capture, the workers' messages and the report all write it.
#pragma once

#include <nlohmann/json.hpp>

#include "runtime/launch_rule.h"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& from) { to = from ? json(*from) : json(); }
  static void from_json(const json& from, std::optional<T>& to) {
    to = from.is_null() ? std::nullopt : std::optional(from.get<T>());
  }
};

namespace autotune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dim3, x, y, z)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchShape, grid, block, shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchRule::Value, parameter, offset, bytes, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchRule::Product, number, factors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchRule, is_flat, block, shared_bytes, values, aligned, multiples, apart, written,
                                   products, divisors, spread, axes, reshaped, is_regrouped, merged, merged_blocks,
                                   merged_threads, packed)

}  // namespace autotune
