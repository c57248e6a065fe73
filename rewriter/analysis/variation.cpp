#include "rewriter/analysis/variation.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

bool reads_clock(const Node& node) { return (node.traits & kClock) != 0; }

bool is_float_atomic(const Node& node) { return (node.traits & kAtomic) && !node.type->is_integral(); }

// Which thread gets which value depends on their order, and so does what an exchange leaves behind.
bool depends_on_atomic_order(const Node& node) {
  return std::ranges::any_of(node.children, [&](const NodePtr& child) {
    const bool exchanges = child->text.starts_with("atomicExch") || child->text.starts_with("atomicCAS");
    return (child->traits & kAtomic) && child->type->is_integral() && (exchanges || !node.is(Kind::kExpression));
  });
}

std::string place_of(const Node& node) {
  const Place place = node.line.place();
  return fmt::format("{}:{}", place.file, place.line);
}

}  // namespace

std::string explain_variation(const Function& kernel) {
  std::vector<std::string> causes;
  const auto look_for = [&](bool (*matches)(const Node&), std::string_view cause) {
    if (const NodePtr found = find_node_or_in_callees(kernel.body, matches))
      causes.push_back(fmt::format("It {} ({}).", cause, place_of(*found)));
  };
  look_for(reads_clock, "reads a clock");
  look_for(is_float_atomic, "uses floating-point atomics, whose rounding depends on the threads' order");
  look_for(depends_on_atomic_order, "uses an atomic's result, which depends on the threads' order");
  if (!causes.empty()) return fmt::format("{}", fmt::join(causes, " "));

  const NodePtr unknown = find_trait(kernel.body, kUnknown);
  return fmt::format(
      "It races, or reads shared or local memory that it has not written, since it has no clock and no atomic whose "
      "order matters{}. compute-sanitizer's racecheck may find the line.",
      unknown ? fmt::format(", unless {} ({}) hides one", describe_trait(*unknown), place_of(*unknown)) : "");
}

}  // namespace autotune::rewriter
