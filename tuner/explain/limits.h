// How near the GPU's limits a kernel runs, and which of them bounds it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "tuner/explain/totals.h"

namespace autotune::tuner {

// A unit that is this busy bounds the kernel. Otherwise waiting does, unless the kernel is this short.
inline constexpr double kBoundPercent = 60;
inline constexpr double kShortMicroseconds = 10;

// The share of its peak, in percent, that a unit reaches at best.
inline constexpr double kReachablePercent = 92;

struct Unit {
  const char* counter;
  const char* label;
  bool is_memory;
  double shown_from = 5;  // percent
};

std::span<const Unit> units();

struct Bound {
  Unit busiest;
  double percent = 0;
  // The share of DRAM's traffic that is data the kernel uses.
  double useful_dram_share = 1;
  bool is_at_memory_limit = false;  // and wastes next to none of it
  std::string text;
};

// `microseconds` is the timed runs'. Nothing without counters.
std::optional<Bound> bound_of(const Counters& counters, std::span<const Total> totals, double microseconds);

}  // namespace autotune::tuner
