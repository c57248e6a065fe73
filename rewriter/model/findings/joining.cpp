#include "rewriter/model/findings/joining.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "rewriter/model/traffic.h"

namespace autotune::rewriter {
namespace {

// Of the struct that the access is a member of, if one instruction can move all of it. Otherwise 0.
int record_width(const Access& access) {
  if (!access.object || !access.type || access.type->is_volatile) return 0;
  const Node& member = *without_parens(access.object);
  if (!member.is(Kind::kMember) || !member.value) return 0;
  const Type& record = *member[0]->type;
  return record.bytes <= std::min<std::int64_t>(record.alignment, kWidestAccess) ? static_cast<int>(record.bytes) : 0;
}

// The compiler joins no accesses that are far apart in the code, nor do the caches.
constexpr std::size_t kNearby = 512;

// `to - from`, if that is a constant. Unlike a subtraction, this is quick to say no.
std::optional<std::int64_t> distance(const Index& from, const Index& to) {
  const auto varying = [](const Index& index) {
    return std::ranges::subrange(index.terms().upper_bound({}), index.terms().end());
  };
  if (!std::ranges::equal(varying(from), varying(to))) return std::nullopt;
  return wrapping_sum(to.constant_term(), wrapping_product(from.constant_term(), -1));
}

std::int64_t member_offset(const Access& access) { return *without_parens(access.object)->value; }

bool is_alike(const Access& one, const Access& other) {
  return other.type && one.reads == other.reads && one.writes == other.writes && one.context == other.context;
}

}  // namespace

Index record_address(const Access& access) { return access.address - member_offset(access); }

std::map<const Access*, int> joined_members(const Analysis& analysis) {
  std::map<const Access*, int> joined;
  for (std::size_t position = 0; position < analysis.accesses.size(); ++position) {
    const Access& first = analysis.accesses[position];
    const int width = record_width(first);
    if (width == 0 || joined.contains(&first)) continue;
    for (const Access& later : std::span(analysis.accesses).subspan(position + 1) | std::views::take(kNearby)) {
      if (record_width(later) == width && is_alike(first, later) &&
          distance(first.address, later.address) == member_offset(later) - member_offset(first)) {
        if (later.address != first.address) joined[&first] = width;
        joined[&later] = 0;
      } else if (record_width(later) != width && (first.writes || later.writes) && may_alias(first, later) &&
                 !distance(first.address, later.address)) {
        break;
      }
    }
  }
  return joined;
}

std::int64_t bytes_used_nearby(const Analysis& analysis, const Access& access, std::int64_t step) {
  std::map<std::int64_t, std::int64_t> bytes_at;
  const auto position = static_cast<std::size_t>(&access - analysis.accesses.data());
  const std::size_t first = position - std::min(position, kNearby);
  for (const Access& other :
       std::span(analysis.accesses).subspan(first) | std::views::take(position - first + kNearby)) {
    const std::optional<std::int64_t> offset =
        is_alike(access, other) ? distance(access.address, other.address) : std::nullopt;
    if (offset && std::abs(*offset) < step) bytes_at[*offset] = other.type->bytes;
  }
  std::int64_t bytes = 0;
  for (const auto& [offset, each] : bytes_at) bytes += each;
  return bytes;
}

}  // namespace autotune::rewriter
