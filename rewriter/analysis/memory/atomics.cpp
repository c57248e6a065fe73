#include "rewriter/analysis/memory/atomics.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

bool is_float_atomic(const Access& access) {
  if (!access.is_atomic || !access.type) return false;
  if (!access.type->is_integral()) return true;
  const TypePtr& element = access.variable ? access.variable->type->element : nullptr;
  return element && innermost(*element).kind == Type::Kind::kFloat && access.call->text.starts_with("atomicCAS");
}

std::string atomic_operation(const Node& call, Numbers numbers) {
  constexpr std::array kNames{"atomicAdd", "atomicSub", "atomicMin", "atomicMax", "atomicAnd", "atomicOr", "atomicXor"};
  const Type::Kind kind = numbers == Numbers::kFloats ? Type::Kind::kFloat : Type::Kind::kInteger;
  if (!call.is(Kind::kCall) || !(call.traits & kAtomic) || call.type->kind != kind) return {};
  // A step writes `::atomicAdd`, since an overload in the kernel's namespace would hide the library's.
  const std::string name = call.text.substr(call.text.starts_with("::") ? 2 : 0);
  if (std::ranges::count(kNames, name) == 0) return {};
  return name == "atomicSub" ? "Add" : name.substr(std::string_view("atomic").size());
}

AtomicUpdates::AtomicUpdates(const Analysis& analysis, const NodePtr& body, Numbers numbers)
    : analysis_(analysis), body_(body), numbers_(numbers) {
  visit_with_callees(body, [&](const Node& node) {
    // A helper cannot take a braced list for an operand.
    if (node.is(Kind::kExpression) && !atomic_operation(*node[0], numbers).empty() &&
        !without_conversions(node[0]->children.back())->is(Kind::kList))
      calls_.insert(node[0].get());
  });
}

bool AtomicUpdates::commute(const Access& update, const Access& other) const {
  return has(other) && atomic_operation(*update.call, numbers_) == atomic_operation(*other.call, numbers_) &&
         update.type->bytes == other.type->bytes && update.type->is_signed == other.type->is_signed;
}

void AtomicUpdates::refuse_observers(const Access& update) const {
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
