#include "rewriter/rewrites/pack_objects.h"

#include <algorithm>

#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// The text of the pointer names the object itself.
bool is_reference(const NodePtr& pointer) {
  const auto returns_object = [](const Node& node) {
    return node.is(Kind::kReturn) && !node.children.empty() && node[0]->is(Kind::kAddress) && node[0]->implicit &&
           !(*node[0])[0]->type->is_array();
  };
  const Variable* variable = loaded_variable(pointer);
  return (variable && variable->is_reference) || pointer->is(Kind::kCast, "reference") ||
         (pointer->callee && find_node(pointer->callee->body, returns_object));
}

bool is_unwritten_dereference(const Node& object) { return object.is(Kind::kDereference) && object.implicit; }

}  // namespace

NodePtr pointer_to_object(const NodePtr& object) {
  const Node& bare = *without_parens(object);
  if (!is_unwritten_dereference(bare) || !is_reference(bare[0])) return build::address(object);
  return build::make({.kind = Kind::kAddress, .children = {object}, .type = pointer_to(object->type)});
}

std::set<const Node*> pinned_objects(const NodePtr& tree) {
  std::set<const Node*> pinned;
  const auto pin_loads = [&](const NodePtr& node) {
    if (node->is(Kind::kLoad)) pinned.insert((*node)[0].get());
  };
  visit(tree, [&](const NodePtr& node) {
    const Node& bare = *without_parens(node);
    if (bare.is(Kind::kMember) && !bare.value) pinned.insert(node.get());
    if (node->is(Kind::kLoad) && node->implicit && is_unwritten_dereference(*bare[0]) && !is_reference((*bare[0])[0]))
      pin_loads(node);
    if (!node->callee) return;
    for (std::size_t index = 0; index < std::min(node->children.size(), node->callee->parameters.size()); ++index) {
      const Variable& parameter = *node->callee->parameters[index];
      if (parameter.borrowed && (!parameter.type->element->is_const || effects_of(node).writes_memory))
        visit((*node)[index], pin_loads);
    }
  });
  return pinned;
}

}  // namespace autotune::rewriter
