#include "rewriter/emit/print/overloads.h"

#include "rewriter/tree/implicit.h"

namespace autotune::rewriter {
namespace {

// What the argument reads or points to. Null for any other value.
NodePtr object_of(const NodePtr& argument) {
  const Node& node = *without_conversions(argument);
  return node.is(Kind::kLoad) || node.is(Kind::kAddress) ? node.target() : nullptr;
}

}  // namespace

std::string type_for_overload(const Node& call, std::size_t index, const NodePtr& now) {
  if (!call.callee || index >= call.callee->parameters.size() || now == call[index]) return {};
  const Variable& parameter = *call.callee->parameters[index];
  const NodePtr was = object_of(call[index]);
  if (!parameter.minds_const || !innermost(*parameter.type->element).is_const || !was) return {};
  // A pointer that is loaded keeps its type, also in `pointer->method()`. So does what is still reached through one.
  const bool is_address = without_conversions(call[index])->is(Kind::kAddress);
  const bool is_arrow = spelled(call[index]).type->is_pointer() && !parameter.type->element->is_pointer();
  const NodePtr is = object_of(now);
  if ((parameter.is_reference ? is_arrow : !is_address) || (is && !root_variable(is) && !root_variable(was))) return {};

  const auto constant = [](const auto& self, const TypePtr& type) -> TypePtr {
    Type result = *type;
    if (type->is_array()) result.element = self(self, type->element);
    result.is_const = true;
    return std::make_shared<Type>(result);
  };
  const TypePtr pointee = parameter.is_reference ? was->type : without_conversions(call[index])->type->element;
  std::string words = declare(*pointer_to(constant(constant, pointee)));
  if (parameter.is_reference) words[words.rfind('*')] = '&';
  return words;
}

}  // namespace autotune::rewriter
