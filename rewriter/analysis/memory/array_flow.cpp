#include "rewriter/analysis/memory/array_flow.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Traces = std::map<std::pair<const Function*, std::vector<bool>>, std::shared_ptr<const ArrayFlow>>;

// A named constant of pointer type may point anywhere.
bool is_null(const NodePtr& value) {
  const Node& bare = *without_conversions(value);
  return bare.is(Kind::kEmpty) || (bare.is(Kind::kConstant) && (!bare.type->is_pointer() || bare.text == "nullptr"));
}

// A bit-field has no address, so what holds it counts as accessed.
NodePtr addressable(NodePtr object) {
  const Node& bare = *without_parens(object);
  if (!bare.is(Kind::kMember) || bare.value || !bare.type->is_integral()) return object;
  object = bare[0];
  while (object->is(Kind::kMember, "")) object = (*object)[0];
  return object;
}

// The variable that a declarator or a plain assignment sets, or null.
const Variable* variable_set_by(const Node& node) {
  if (node.is(Kind::kDeclarator)) return node.variable.get();
  const bool sets = node.is(Kind::kAssign, "=") && without_parens(node[0])->is(Kind::kVariable);
  return sets ? without_parens(node[0])->variable.get() : nullptr;
}

class Tracer {
 public:
  Tracer(const Function& function, const Variable& array, Traces& traces)
      : function_(function), array_(array), traces_(traces) {}

  ArrayFlow trace(const NodePtr& body, const std::vector<bool>& is_given_pointer) {
    for (std::size_t index = 0; index < is_given_pointer.size(); ++index)
      if (is_given_pointer[index]) pointers_.insert(function_.parameters[index].get());
    const Variables given = pointers_;
    for (std::size_t known = ~std::size_t{0}; known != pointers_.size();) {
      known = pointers_.size();
      visit(body, [&](const NodePtr& node) {
        const Variable* target = variable_set_by(*node);
        if (target && target->type->is_pointer() && points_inside(*(*node)[node->is(Kind::kAssign) ? 1 : 0]))
          pointers_.insert(target);
      });
    }
    for (const Variable* pointer : pointers_) {
      refuse_hidden_use(*pointer);
      const bool is_parameter = function_.has_parameter(pointer);
      if (pointer->escaped || pointer->storage != Storage::kPrivate || (is_parameter && !given.contains(pointer)))
        refuse_mixed(pointer->line);
    }
    visit(body, [&](const NodePtr& node) { check(node); });
    return std::move(flow_);
  }

 private:
  bool is_inside(const Node& object) const {
    switch (object.kind) {
      case Kind::kVariable: return object.variable.get() == &array_;
      case Kind::kParen:
      case Kind::kMember: return is_inside(*object[0]);
      case Kind::kSubscript: return object[0]->type->is_array() ? is_inside(*object[0]) : points_inside(*object[0]);
      case Kind::kDereference: return points_inside(*object[0]);
      default: return false;
    }
  }

  bool points_inside(const Node& value) const {
    if (value.is_statement() || !value.type->is_pointer()) return false;
    switch (value.kind) {
      case Kind::kAddress: return is_inside(*value[0]);
      case Kind::kLoad:
      case Kind::kModify:
      case Kind::kAssign:
      case Kind::kIncrement: return pointers_.contains(without_parens(value[0])->variable.get());
      case Kind::kParen:
      case Kind::kCast: return points_inside(*value[0]);
      case Kind::kBinary: return points_inside(*value[1]) || (value.text != "," && points_inside(*value[0]));
      case Kind::kConditional: return points_inside(*value[1]) || points_inside(*value[2]);
      default: return false;
    }
  }

  [[noreturn]] void refuse_mixed(const Line& line) const {
    refuse(line, fmt::format("a pointer into '{}' may also point elsewhere", array_.name));
  }

  // Whether a pointer into the array can be followed from this place under the node.
  bool may_receive_pointer(const Node& node, std::size_t position) const {
    switch (node.kind) {
      case Kind::kSubscript:
      case Kind::kDereference:
      case Kind::kParen:
      case Kind::kConditional:
      case Kind::kExpression:
      case Kind::kFor:
      case Kind::kUnevaluated: return true;
      case Kind::kCast: return node.type->is_pointer() || node.type->kind == Type::Kind::kBool;
      case Kind::kDeclarator:
      case Kind::kAssign: return pointers_.contains(variable_set_by(node));
      // Two such pointers still compare and subtract as they did.
      case Kind::kBinary: {
        const NodePtr& other = node[1 - position];
        return node.text == "," || !other->type->is_pointer() || points_inside(*other) || is_null(other);
      }
      case Kind::kCall:
        if (!node.callee) return (node.traits & kAtomic) != 0;
        // A borrowed parameter refers to the pointer itself, which is not in the array.
        return position >= node.callee->parameters.size() || !node.callee->parameters[position]->borrowed;
      default: return false;
    }
  }

  void check(const NodePtr& pointer_to_node) {
    const Node& node = *pointer_to_node;
    for (std::size_t position = 0; position < node.children.size(); ++position) {
      if (!points_inside(*node[position])) continue;
      if (node[position]->is(Kind::kModify)) refuse_mixed(node.line);
      if (!may_receive_pointer(node, position)) {
        refuse(node.line, node.is(Kind::kCall) && !node.callee
                              ? fmt::format("'{}' is handed to {}, which relies on its layout", array_.name, node.text)
                              : fmt::format("a pointer into '{}' goes where it cannot be followed", array_.name));
      }
      if (node.traits & kAtomic) add_atomic(*node[position]);
    }
    const auto is_foreign = [&](const NodePtr& value) { return !points_inside(*value) && !is_null(value); };
    if (pointers_.contains(variable_set_by(node)) && is_foreign(node[node.is(Kind::kAssign) ? 1 : 0]))
      refuse_mixed(node.line);
    if (node.is(Kind::kConditional) && points_inside(node) && (is_foreign(node[1]) || is_foreign(node[2])))
      refuse_mixed(node.line);

    if (node.is_access() && is_inside(*node[0])) add_object(addressable(node[0]));
    if (node.is(Kind::kUnevaluated) && is_inside(*node[0]) && node[0]->type->is_array()) flow_.measured = node.line;
    // A template may deduce the size from such an address, which is no decay.
    if (node.is(Kind::kAddress) && without_parens(node[0])->variable.get() == &array_ &&
        rank(*node.type->element) == rank(*array_.type))
      flow_.measured = node.line;
    if (node.callee) add_call(node);
  }

  void add_access(const Type& type, const Line& line) {
    flow_.widest_access = std::max(flow_.widest_access, type.bytes);
    if (type.bytes > type.alignment) flow_.uneven = line;
  }

  void add_object(const NodePtr& object) {
    flow_.objects.insert(object.get());
    add_access(*object->type, object->line);
    if (is_packed(*object)) flow_.uneven = object->line;
    flow_.is_direct &= is_direct(object);
  }

  void add_atomic(const Node& pointer) {
    flow_.atomic_pointers.insert(&pointer);
    add_access(*pointer.type->element, pointer.line);
    flow_.is_direct &= pointer.is(Kind::kAddress) && !pointer.implicit && is_direct(pointer[0]);
  }

  bool is_direct(NodePtr object) const {
    if (root_variable(object) != &array_) return false;
    while (!object->is(Kind::kSubscript) || !array_of_element(object)->is(Kind::kVariable)) {
      if (object->children.empty()) return false;
      object = (*object)[0];
    }
    return std::ranges::all_of(subscripts_of(object), has_text);
  }

  void add_call(const Node& call) {
    std::vector<bool> passes;
    passes.reserve(call.children.size());
    for (const NodePtr& argument : call.children) passes.push_back(points_inside(*argument));
    const bool passes_any = std::ranges::count(passes, true) > 0;
    const auto mentions = [&](const Node& node) { return node.variable.get() == &array_; };
    if (!passes_any && !find_node_or_in_callees(call.callee->body, mentions)) return;
    if (passes.size() != call.callee->parameters.size()) refuse_mixed(call.line);

    std::shared_ptr<const ArrayFlow>& inside = traces_[{call.callee.get(), passes}];
    if (!inside)
      inside = std::make_shared<ArrayFlow>(Tracer(*call.callee, array_, traces_).trace(call.callee->body, passes));
    flow_.calls[&call] = {passes, inside};
    flow_.widest_access = std::max(flow_.widest_access, inside->widest_access);
    flow_.is_direct &= inside->is_direct && !passes_any;
    if (inside->measured) flow_.measured = inside->measured;
    if (inside->uneven) flow_.uneven = inside->uneven;
  }

  const Function& function_;
  const Variable& array_;
  Traces& traces_;
  Variables pointers_;
  ArrayFlow flow_;
};

}  // namespace

ArrayFlow trace_array(const Function& kernel, const NodePtr& body, const Variable& array) {
  refuse_hidden_use(array);
  Traces traces;
  return Tracer(kernel, array, traces).trace(body, {});
}

std::vector<VariablePtr> shared_variables(const NodePtr& body) {
  std::vector<VariablePtr> variables;
  visit_with_callees(body, [&](const Node& node) {
    if (node.names_shared() && std::ranges::count(variables, node.variable) == 0) variables.push_back(node.variable);
  });
  return variables;
}

std::vector<VariablePtr> shared_arrays(const NodePtr& body) {
  std::vector<VariablePtr> arrays = shared_variables(body);
  std::erase_if(arrays, [](const VariablePtr& each) { return !each->type->is_array(); });
  return arrays;
}

}  // namespace autotune::rewriter
