#include "tuner/explain/limits.h"

#include <fmt/format.h>

#include "tuner/explain/figures.h"

namespace autotune::tuner {
namespace {

constexpr double kAtLimitPercent = 85;

// Every kernel reads its arguments from constant memory, and the compiler moves constants through the tensor cores.
constexpr Unit kUnits[] = {
    {"dram_percent", "DRAM bandwidth", true, 0},      {"l2_percent", "the L2 cache", true},
    {"l1_percent", "L1 and shared memory", true},     {"constant_percent", "constant memory", true, 40},
    {"fp32_percent", "float arithmetic", false, 0},   {"fp64_percent", "double arithmetic", false},
    {"integer_percent", "integer arithmetic", false}, {"special_percent", "special functions and conversions", false},
    {"tensor_percent", "tensor cores", false, 20},    {"issue_percent", "instruction issue", false},
};

double useful_dram_share(const Counters& counters, std::span<const Total> totals) {
  double used = 0;
  double asked = 0;
  for (const Total& total : totals) {
    if (total.memory != rewriter::Memory::kGlobal || !total.measured) continue;
    const Requests& requests = *total.measured;
    const double bytes = requests.count * requests.units * rewriter::kSectorBytes;
    asked += bytes;
    used += requests.used_bytes > 0 ? requests.count * requests.used_bytes : bytes;
  }
  // DRAM also writes back what earlier work left in L2, so it counts only as far as the kernel can be the cause.
  const bool has_local = counters["local_loads"] + counters["local_stores"] > 0;
  const double moved = has_local ? counters["dram_bytes"] : std::min(asked, counters["dram_bytes"]);
  return used < moved ? used / moved : 1;
}

std::string waits_in(const Counters& counters) {
  constexpr std::pair<const char*, const char*> kWaits[] = {{"memory_wait_percent", "for global or local memory"},
                                                            {"shared_wait_percent", "for shared or constant memory"},
                                                            {"barrier_wait_percent", "at barriers"}};
  std::vector<std::string> waits;
  for (const auto& [counter, words] : kWaits)
    if (counters[counter] >= 15)
      waits.push_back(fmt::format("{:.0f}% {}{}", counters[counter], waits.empty() ? "of their time " : "", words));
  return waits.empty() ? "" : fmt::format(" Warps wait {}.", fmt::join(waits, ", "));
}

std::string describe(const Bound& bound, const Counters& counters, double microseconds) {
  const double profiled = counters["profiled_microseconds"];
  std::string level = fmt::format("{}, at {:.0f}% of its peak", bound.busiest.label, bound.percent);
  const bool is_dram = bound.busiest.counter == kUnits[0].counter;
  if (is_dram && profiled > 0) level += fmt::format(" ({}/s)", bytes_text(counters["dram_bytes"] / profiled * 1e6));

  std::string text;
  if (bound.is_at_memory_limit) {
    text = fmt::format("Bound by {}. That is the memory limit: there is nothing to gain, short of moving fewer bytes.",
                       level);
  } else if (bound.percent >= kBoundPercent) {
    text = fmt::format("Bound by {}.", level);
    if (is_dram && bound.useful_dram_share < 0.8)
      text += fmt::format(" Only about {:.0f}% of those bytes are data that it uses.", 100 * bound.useful_dram_share);
  } else if (microseconds < kShortMicroseconds) {
    text = fmt::format("Too short to fill the GPU: starting and ending take much of its time. The busiest unit is {}.",
                       level);
  } else {
    text = fmt::format("Bound by waiting, not by throughput. The busiest unit is {}.{}", level, waits_in(counters));
  }
  if (microseconds >= kShortMicroseconds && profiled > 0 && profiled < 0.75 * microseconds) {
    text += fmt::format(" The counters were read with its data in L2, where it takes {:.1f} us, so DRAM reads low.",
                        profiled);
  }
  return text;
}

}  // namespace

std::span<const Unit> units() { return kUnits; }

std::optional<Bound> bound_of(const Counters& counters, std::span<const Total> totals, double microseconds) {
  const Unit& dram = kUnits[0];
  if (!counters.has(dram.counter)) return std::nullopt;
  Bound bound{.useful_dram_share = useful_dram_share(counters, totals)};
  bound.is_at_memory_limit = counters[dram.counter] >= kAtLimitPercent && bound.useful_dram_share >= 0.9;
  bound.busiest = bound.is_at_memory_limit
                      ? dram
                      : std::ranges::max(kUnits, {}, [&](const Unit& unit) { return counters[unit.counter]; });
  bound.percent = counters[bound.busiest.counter];
  bound.text = describe(bound, counters, microseconds);
  return bound;
}

}  // namespace autotune::tuner
