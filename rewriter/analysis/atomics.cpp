#include "rewriter/analysis/atomics.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "rewriter/analysis/cooperation.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

bool is_float_atomic(const Access& access) {
  if (!access.is_atomic || !access.type) return false;
  if (!access.type->is_integral()) return true;
  const TypePtr& element = access.variable ? access.variable->type->element : nullptr;
  return element && innermost(*element).kind == Type::Kind::kFloat && access.call->text.starts_with("atomicCAS");
}

std::string integer_operation(const Node& call) {
  constexpr std::array kNames{"atomicAdd", "atomicSub", "atomicMin", "atomicMax", "atomicAnd", "atomicOr", "atomicXor"};
  if (!call.is(Kind::kCall) || !(call.traits & kAtomic) || call.type->kind != Type::Kind::kInteger) return {};
  // A step writes `::atomicAdd`, since an overload in the kernel's namespace would hide the library's.
  const std::string name = call.text.substr(call.text.starts_with("::") ? 2 : 0);
  if (std::ranges::count(kNames, name) == 0) return {};
  return name == "atomicSub" ? "Add" : name.substr(std::string_view("atomic").size());
}

IntegerUpdates::IntegerUpdates(const Analysis& analysis, const NodePtr& body) : analysis_(analysis), body_(body) {
  visit_with_callees(body, [&](const Node& node) {
    if (node.is(Kind::kExpression) && !integer_operation(*node[0]).empty()) calls_.insert(node[0].get());
  });
}

bool IntegerUpdates::commute(const Access& update, const Access& other) const {
  return has(other) && integer_operation(*update.call) == integer_operation(*other.call) &&
         update.type->bytes == other.type->bytes && update.type->is_signed == other.type->is_signed;
}

void IntegerUpdates::refuse_observers(const Access& update) const {
  if (!has_plain_body_) {
    refuse_waiting(body_);
    refuse_traits(body_, kUnknown, "may depend on when an atomic is made");
    has_plain_body_ = true;
  }
  if (analysis_.unfollowed_call) refuse(*analysis_.unfollowed_call, "this call is too large to follow");
  for (const Access& other : analysis_.accesses) {
    if (other.is_atomic && may_alias(update, other) && !commute(update, other))
      refuse(other.line, fmt::format("{} may see in which order '{}' is updated", other.call->text, name_of(update)));
  }
}

}  // namespace autotune::rewriter
