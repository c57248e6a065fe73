#include "tuner/explain/figures.h"

#include <fmt/format.h>

#include <cmath>

namespace autotune::tuner {
namespace {

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

}  // namespace

std::string count_text(double count) {
  if (count >= 1e9) return three_digits(count / 1e9) + " billion";
  if (count >= 1e6) return three_digits(count / 1e6) + " million";
  const long whole = std::lround(count);
  return whole < 1000 ? std::to_string(whole) : fmt::format("{},{:03}", whole / 1000, whole % 1000);
}

std::string bytes_text(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} bytes", bytes);
  const char* prefix = "kMGTP";
  bytes /= 1000;
  for (; bytes >= 999.5 && prefix[1] != '\0'; ++prefix) bytes /= 1000;
  return fmt::format("{} {}B", three_digits(bytes), *prefix);
}

}  // namespace autotune::tuner
