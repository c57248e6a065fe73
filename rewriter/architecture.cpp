#include "rewriter/architecture.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace autotune::rewriter {
namespace {

struct Limits {
  int architecture;
  int threads;
  int blocks;
};

// Past these, ptxas warns of a launch bound and ignores it.
constexpr auto kKnown = std::to_array<Limits>(
    {{75, 1024, 16}, {50, 2048, 32},  {52, 2048, 32},  {53, 2048, 32},  {60, 2048, 32},  {61, 2048, 32}, {62, 2048, 32},
     {70, 2048, 32}, {72, 2048, 32},  {80, 2048, 32},  {86, 1536, 16},  {87, 1536, 16},  {88, 1536, 16}, {89, 1536, 24},
     {90, 2048, 32}, {100, 2048, 32}, {103, 2048, 32}, {110, 1536, 24}, {120, 1536, 24}, {121, 1536, 24}});

// An architecture that is not listed gets the smallest.
const Limits& limits_of(int architecture) {
  const auto* known = std::ranges::find(kKnown, architecture, &Limits::architecture);
  return known == kKnown.end() ? kKnown.front() : *known;
}

}  // namespace

Architecture Architecture::named(std::string_view name) {
  name.remove_prefix(name.find('_') + 1);
  Architecture result{0};
  std::from_chars(name.begin(), name.end(), result.number);
  return result;
}

int Architecture::blocks_that_fit(const Dim3& block) const {
  constexpr int kWarp = 32;
  const Limits& limits = limits_of(number);
  return std::min(limits.blocks, limits.threads / kWarp / ((static_cast<int>(block.volume()) + kWarp - 1) / kWarp));
}

}  // namespace autotune::rewriter
