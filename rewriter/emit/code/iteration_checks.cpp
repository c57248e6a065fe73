#include "rewriter/emit/code/iteration_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "rewriter/emit/code/overlap_checks.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

IterationChecks::IterationChecks(Variant& variant, const NumberedLoop& loop, const VariablePtr& trips)
    : variant_(variant), loop_(loop), last_trip_(build::plus(build::value_of(trips), -1)) {}

bool IterationChecks::keep_apart(const Accesses& some, const Accesses& others) {
  const NodePtr zero = build::constant(0);
  return keep_apart({some, zero, last_trip_}, {others, zero, last_trip_});
}

bool IterationChecks::keep_ahead(const Access& load, const Access& store, const NodePtr& distance) {
  const NodePtr zero = build::constant(0);
  return keep_apart({{&load}, zero, distance}, {{&store}, zero, zero});
}

bool IterationChecks::keep_iterations_apart(const Accesses& accesses) {
  const NodePtr zero = build::constant(0);
  const NodePtr one = build::constant(1);
  return keep_apart({accesses, zero, zero}, {accesses, one, one});
}

void IterationChecks::keep_together(const Access& anchor, const Access& access, int offset) {
  const auto address_at = [&](const Access& each, int trip) {
    const Corners whole = loop_.corners_of(each, build::constant(0), last_trip_).value();
    for (const NodePtr& condition : whole.conditions) add(condition);
    return loop_.corners_of(each, build::constant(trip), build::constant(trip)).value().addresses.front();
  };
  const NodePtr one = address_at(anchor, std::max(offset, 0));
  add(build::binary(one, "==", address_at(access, std::max(-offset, 0))));
}

bool IterationChecks::keep_apart(const Span& one, const Span& other) {
  constexpr std::size_t kMostCorners = 32;
  Nodes conditions;
  std::array<Nodes, 2> addresses;
  for (const Span* span : {&one, &other}) {
    Nodes& own = addresses.at(span == &other);
    for (const Access* access : span->accesses) {
      // What holds for the first iterations holds for the others only if no address wraps around on the way.
      const std::optional<Corners> whole = loop_.corners_of(*access, build::constant(0), last_trip_);
      const std::optional<Corners> part = loop_.corners_of(*access, span->first, span->last);
      if (!whole || !part) return false;
      conditions.insert(conditions.end(), whole->conditions.begin(), whole->conditions.end());
      for (const NodePtr& address : part->addresses) add_once(own, address);
    }
    if (own.size() > kMostCorners) return false;
  }
  for (const NodePtr& condition : conditions) add(condition);
  add(are_apart(variant_, addresses[0], addresses[1]));
  return true;
}

void IterationChecks::require_own_elements(const Accesses& buffer) {
  const Access& first = *buffer.front();
  const std::optional<Index> stride = loop_.stride_of(first);
  std::int64_t low = 0;
  std::int64_t high = 0;
  bool has_fixed_extent = true;
  for (const Access* access : buffer) {
    if (!stride || *stride == 0 || !access->type || loop_.stride_of(*access) != stride)
      refuse(access->line, fmt::format("several iterations may access the same element of '{}'", name_of(*access)));
    const std::optional<std::int64_t> offset = (access->address - first.address).constant();
    const std::set<int> loops = access->address.dependence().loops;
    has_fixed_extent &= offset && loops.upper_bound(loop_.number()) == loops.end();
    low = std::min(low, offset.value_or(0));
    high = std::max(high, offset.value_or(0) + access->type->bytes);
  }
  if (has_fixed_extent && steps_past(*stride, high - low)) return;
  if ((has_fixed_extent && stride->constant()) || !keep_iterations_apart(buffer))
    refuse(first.line, fmt::format("several iterations may access the same element of '{}'", name_of(first)));
}

void IterationChecks::require_independent_iterations() {
  std::vector<Accesses> buffers;
  for (const Access* access : loop_.accesses()) {
    if (access->space == Space::kShared && access->writes)
      refuse(access->line, fmt::format("the loop writes the shared '{}'", name_of(*access)));
    if (access->space == Space::kLocal) continue;
    const auto same = std::ranges::find_if(buffers, [&](const Accesses& buffer) {
      return access->address.base() && buffer.front()->address.base() == access->address.base();
    });
    (same == buffers.end() ? buffers.emplace_back() : *same).push_back(access);
  }
  const auto is_written = [](const Accesses& buffer) { return std::ranges::any_of(buffer, &Access::writes); };
  for (auto buffer = buffers.begin(); buffer != buffers.end(); ++buffer) {
    if (is_written(*buffer)) require_own_elements(*buffer);
    for (auto other = buffers.begin(); other != buffer; ++other) {
      const Access& one = *buffer->front();
      const Access& two = *other->front();
      if ((is_written(*buffer) || is_written(*other)) && may_alias(one, two) && !keep_apart(*buffer, *other))
        refuse(one.line, fmt::format("'{}' may overlap '{}', and that cannot be checked", name_of(one), name_of(two)));
    }
  }
}

bool steps_past(const Index& stride, std::int64_t bytes) {
  if (stride.terms().size() != 1) return false;
  const auto& [product, coefficient] = *stride.terms().begin();
  const auto is_positive = [](const Atom* atom) { return atom->is(Builtin::kBlockDim) || atom->is(Builtin::kGridDim); };
  // A 32-bit index comes back to where it was after a few strides that are longer than this.
  constexpr std::int64_t kLongest = 1 << 28;
  return std::abs(coefficient) >= bytes && std::abs(coefficient) <= kLongest &&
         std::ranges::all_of(product, is_positive);
}

}  // namespace autotune::rewriter
