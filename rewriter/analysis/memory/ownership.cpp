#include "rewriter/analysis/memory/ownership.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>
#include <unordered_map>

#include "rewriter/analysis/ranges.h"
#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

constexpr std::int64_t kMostSlots = 128;
// More bytes than shared memory has. An offset beyond stands for a small one, and has wrapped around.
constexpr std::int64_t kFurthest = 1 << 20;

bool is_thread_index(const std::vector<const Atom*>& product) {
  return product.size() == 1 && product[0]->is(Builtin::kThreadIdx);
}

// A subscript that is not known to lie in its dimension is somewhere in it. Takes those out of `rest`, and gives how
// many bytes they may add.
double take_loose_subscripts(const Access& access, Ranges& ranges, Index& rest, std::int64_t& step) {
  double reach = 0;
  std::int64_t stride = access.type->bytes;
  for (const auto& [subscript, extent] : std::views::reverse(access.subscripts)) {
    const Range range = ranges.of(subscript, access.context);
    const Index plain = ranges.simplified(subscript);
    const bool has_thread =
        std::ranges::any_of(plain.terms(), [](const auto& term) { return is_thread_index(term.first); });
    if (!has_thread && (range.low < 0 || range.high >= static_cast<double>(extent))) {
      rest = rest - plain * stride;
      reach += static_cast<double>((extent - 1) * stride);
      step = std::gcd(step, stride);
    }
    stride *= extent;
  }
  return reach;
}

bool are_distinct(const Ownership& own, const Dim3& block) {
  std::set<std::int64_t> elements;
  for (std::int64_t thread = 0; std::cmp_less(thread, block.volume()); ++thread) {
    const std::int64_t start = own.strides[0] * (thread % block.x) + own.strides[1] * (thread / block.x % block.y) +
                               own.strides[2] * (thread / block.x / block.y);
    for (std::int64_t slot = 0; slot < own.slots; ++slot)
      if (!elements.insert(start + own.step * slot).second) return false;
  }
  return true;
}

// An address as the thread's part, a constant, a part that the whole block shares, and multiples of a period.
struct Pattern {
  std::array<std::int64_t, 3> strides{};
  std::int64_t offset = 0;
  Index common;
};

// Two equal operations may still differ: an Index says neither how wide their operands are, nor whether they have a
// sign.
Pattern pattern_of(const Index& address, std::int64_t& period) {
  Pattern pattern;
  for (const auto& [product, bytes] : address.terms()) {
    Index term = bytes;
    for (const Atom* atom : product) term = term * Index(atom);
    if (product.empty()) {
      pattern.offset = bytes;
    } else if (is_thread_index(product)) {
      pattern.strides.at(product[0]->second) = bytes;
    } else if (const Dependence dependence = term.dependence();
               dependence.is_same_in_block() && dependence.loops.empty() && !(dependence.axes & Dependence::kCopy) &&
               std::ranges::none_of(product, &Atom::is_operation)) {
      pattern.common = pattern.common + term;
    } else {
      period = std::gcd(period, bytes % period);
    }
  }
  return pattern;
}

// Whether an address's remainder by some period tells which thread it belongs to.
bool stay_with_threads(const std::vector<const Access*>& accesses, Ranges& ranges, const Dim3& block) {
  constexpr std::int64_t kLargestElement = 256;
  // An index may have wrapped around by a multiple of this, as __mul24 does.
  std::int64_t period = 1 << 24;
  std::optional<Index> common;
  std::set<std::tuple<std::array<std::int64_t, 3>, std::int64_t, std::int64_t>> pieces;
  for (const Access* access : accesses) {
    if (!access->type || access->type->bytes > kLargestElement || access->space == Space::kUnknown) return false;
    const Pattern pattern = pattern_of(ranges.simplified(access->address), period);
    if (!common) common = pattern.common;
    const Index difference = pattern.common - *common;
    for (const auto& [product, bytes] : difference.terms()) period = std::gcd(period, bytes % period);
    pieces.emplace(pattern.strides, pattern.offset, access->type->bytes);
  }
  std::unordered_map<std::uint64_t, std::uint64_t> owners;
  for (const auto& [strides, offset, bytes] : pieces) {
    for (std::uint64_t thread = 0; thread < block.volume(); ++thread) {
      Deadline::step(bytes);
      const std::uint64_t start = offset + strides[0] * (thread % block.x) + strides[1] * (thread / block.x % block.y) +
                                  strides[2] * (thread / block.x / block.y);
      for (std::int64_t byte = 0; byte < bytes; ++byte)
        if (owners.try_emplace((start + byte) % period, thread).first->second != thread) return false;
    }
  }
  return true;
}

}  // namespace

const Access* find_exchange(const Analysis& analysis, const Dim3& block) {
  Ranges ranges(analysis, {.block = block}, nullptr);
  std::set<const Atom*> settled;
  for (const Access& store : analysis.accesses) {
    if (!store.writes || store.space == Space::kLocal) continue;
    if (store.space != Space::kUnknown && !settled.insert(store.address.base()).second) continue;
    std::vector<const Access*> rivals;
    for (const Access& other : analysis.accesses)
      if (may_alias(store, other)) rivals.push_back(&other);
    if (!stay_with_threads(rivals, ranges, block)) return &store;
  }
  return nullptr;
}

std::optional<std::int64_t> fixed_slot(const Analysis& analysis, const Access& access, const Ownership& own,
                                       const Dim3& block) {
  Ranges ranges(analysis, {.block = block}, nullptr);
  const Index offset = ranges.simplified(access.address - Index(access.address.base()));
  const auto is_fixed = [](const auto& term) { return term.first.empty() || is_thread_index(term.first); };
  if (!access.type || !std::ranges::all_of(offset.terms(), is_fixed)) return std::nullopt;
  const std::int64_t bytes = offset.constant_term() - own.first * access.type->bytes;
  const std::int64_t apart = own.step * access.type->bytes;
  return bytes >= 0 && bytes % apart == 0 && bytes / apart < own.slots ? std::optional(bytes / apart) : std::nullopt;
}

std::optional<Ownership> find_ownership(const Analysis& analysis, const std::vector<const Access*>& accesses,
                                        std::int64_t element_bytes, const Dim3& block) {
  Ranges ranges(analysis, {.block = block}, nullptr);
  Ownership own{.step = 0};
  Range all{HUGE_VAL, -HUGE_VAL};
  std::optional<std::int64_t> some_offset;
  for (const Access* access : accesses) {
    Index rest = ranges.simplified(access->address - Index(access->address.base()));
    const bool is_whole = access->type && access->type->bytes == element_bytes;
    const double reach = is_whole ? take_loose_subscripts(*access, ranges, rest, own.step) : 0;
    std::array<std::int64_t, 3> strides{};
    for (const auto& [product, bytes] : Index::Terms(rest.terms())) {
      if (is_thread_index(product)) {
        if (bytes % element_bytes != 0 || std::abs(bytes) > kFurthest) return std::nullopt;
        if (block[static_cast<int>(product[0]->second)] > 1) strides.at(product[0]->second) = bytes / element_bytes;
        rest = rest - Index(product[0]) * bytes;
      } else if (!product.empty()) {
        own.step = std::gcd(own.step, bytes);
      }
    }
    if (some_offset && strides != own.strides) return std::nullopt;
    own.strides = strides;
    some_offset = some_offset.value_or(rest.constant_term());
    own.step = std::gcd(own.step, rest.constant_term() - *some_offset);
    const Range range = ranges.of(rest, access->context);
    all = {std::min(all.low, range.low), std::max(all.high, range.high + reach)};
  }

  const std::int64_t step = own.step == 0 ? element_bytes : own.step;
  if (!some_offset || step % element_bytes != 0 || *some_offset % element_bytes != 0 || !(all.low <= all.high) ||
      all.low < -kFurthest || all.high > kFurthest || !(all.high - all.low < static_cast<double>(kMostSlots * step)))
    return std::nullopt;
  // The first offset in the range that an access can have.
  const auto low = static_cast<std::int64_t>(all.low);
  const std::int64_t first = low + ((*some_offset - low) % step + step) % step;
  own.first = first / element_bytes;
  own.step = step / element_bytes;
  own.slots = (static_cast<std::int64_t>(all.high) - first) / step + 1;
  return are_distinct(own, block) ? std::optional(own) : std::nullopt;
}

}  // namespace autotune::rewriter
