#include "rewriter/normalize/methods.h"

#include <algorithm>

#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

bool is_this(const NodePtr& pointer, const Function& method) {
  const Node& node = *without_parens(pointer);
  return node.is(Kind::kLoad) && node[0]->variable == method.parameters[0];
}

bool is_own_object(const NodePtr& object, const Function& method) {
  const Node& node = *without_parens(object);
  return node.is(Kind::kDereference) && is_this(node[0], method);
}

// A member's value or a method's call, with or without `this->`.
bool is_of_own_object(const Node& node, const Function& method) {
  if (node.is(Kind::kMember)) return is_own_object(node[0], method);
  if (!node.is(Kind::kCall) || !node.postfix || node.children.empty()) return false;
  const bool is_lent = node[0]->is(Kind::kLoad) || node[0]->is(Kind::kModify);
  return is_this(node[0], method) || (is_lent && is_own_object(node[0]->target(), method));
}

NodePtr implicit(Kind kind, const NodePtr& child, const TypePtr& type, const std::string& text = {}) {
  return build::make({.kind = kind, .children = {child}, .text = text, .type = type, .implicit = true});
}

}  // namespace

NodePtr with_explicit_object(const Function& function) {
  if (!function.is_method()) return function.body;
  const VariablePtr& self = function.parameters[0];
  int spelled = 0;
  const NodePtr body = transform(function.body, [&](const Node& was, const NodePtr& now) {
    if (!is_of_own_object(was, function) || !has_text(now) || was.implicit || was.text.empty() ||
        was.text.starts_with("operator") || was.text.starts_with('~'))
      return now;
    Nodes children = now->children;
    // A default argument has no text.
    if (!std::all_of(children.begin() + 1, children.end(), has_text)) return now;
    ++spelled;
    children[0] = implicit(Kind::kDereference, build::value_of(self), self->type->element, "&");
    if (was.is(Kind::kCall)) {
      children[0] = is_this(was[0], function) ? implicit(Kind::kAddress, children[0], self->type)
                                              : implicit(was[0]->kind, children[0], self->type->element);
    }
    Node whole = was;
    whole.children = children;
    whole.parsed = false;
    whole.span = {};
    return build::make(std::move(whole));
  });
  return count_nodes(body, [&](const Node& node) { return node.variable == self; }) == spelled ? body : nullptr;
}

Names own_member_names(const Function& function) {
  Names names;
  if (!function.is_method()) return names;
  visit(function.body, [&](const NodePtr& node) {
    if (is_of_own_object(*node, function)) names.insert(node->text);
  });
  return names;
}

}  // namespace autotune::rewriter
