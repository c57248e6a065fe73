#include "rewriter/findings/joining.h"

#include <algorithm>
#include <span>

#include "rewriter/analysis/traffic.h"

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

bool is_alike(const Access& one, const Access& other) {
  return other.type && one.reads == other.reads && one.writes == other.writes && one.context == other.context;
}

}  // namespace

Index record_address(const Access& access) { return access.address - *without_parens(access.object)->value; }

std::map<const Access*, int> joined_members(const Analysis& analysis) {
  std::map<const Access*, int> joined;
  for (std::size_t position = 0; position < analysis.accesses.size(); ++position) {
    const Access& first = analysis.accesses[position];
    const int width = record_width(first);
    if (width == 0 || joined.contains(&first)) continue;
    for (const Access& later : std::span(analysis.accesses).subspan(position + 1)) {
      if (record_width(later) == width && is_alike(first, later) && record_address(later) == record_address(first)) {
        if (later.address != first.address) joined[&first] = width;
        joined[&later] = 0;
      } else if (record_width(later) != width && (first.writes || later.writes) && may_alias(first, later) &&
                 !(later.address - first.address).constant()) {
        break;
      }
    }
  }
  return joined;
}

std::int64_t bytes_used_nearby(const Analysis& analysis, const Access& access, std::int64_t step) {
  std::map<std::int64_t, std::int64_t> bytes_at;
  for (const Access& other : analysis.accesses) {
    const std::optional<std::int64_t> offset =
        is_alike(access, other) ? (other.address - access.address).constant() : std::nullopt;
    if (offset && std::abs(*offset) < step) bytes_at[*offset] = other.type->bytes;
  }
  std::int64_t bytes = 0;
  for (const auto& [offset, each] : bytes_at) bytes += each;
  return bytes;
}

}  // namespace autotune::rewriter
