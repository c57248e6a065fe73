#include "rewriter/analysis/memory/pinned_objects.h"

#include <algorithm>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// As in `pointer->method()`, where the text is the pointer's and not the object's.
bool is_unwritten_dereference(const Node& object) { return object.is(Kind::kDereference, "") && object.implicit; }

}  // namespace

bool is_packed(const Node& object) {
  if (!object.selects_part()) return false;
  return (object.is(Kind::kMember) && object[0]->type->alignment < object.type->alignment) || is_packed(*object[0]);
}

bool has_own_bytes(const Node& object) {
  return !object.selects_part() || ((!object.is(Kind::kMember) || object.value) && has_own_bytes(*object[0]));
}

std::set<const Node*> pinned_objects(const NodePtr& tree) {
  std::set<const Node*> pinned;
  const auto pin_loads = [&](const NodePtr& node) {
    if (node->is(Kind::kLoad)) pinned.insert((*node)[0].get());
  };
  visit(tree, [&](const NodePtr& node) {
    const Node& bare = *without_parens(node);
    if (bare.is(Kind::kMember) && !bare.value) pinned.insert(node.get());
    if (node->is(Kind::kLoad) && node->implicit && is_unwritten_dereference(*bare[0])) pin_loads(node);
    if (!node->callee) return;
    for (std::size_t index = 0; index < std::min(node->children.size(), node->callee->parameters.size()); ++index) {
      const Variable& parameter = *node->callee->parameters[index];
      if (parameter.borrowed && (!parameter.type->element->is_const || effects_of(node).writes_memory))
        visit((*node)[index], pin_loads);
    }
  });
  return pinned;
}

bool can_be_copied(const NodePtr& object, const std::set<const Node*>& pinned) {
  const Type& type = *object->type;
  return type.is_plain && !type.is_array() && !innermost(type).name.empty() && !pinned.contains(object.get()) &&
         effects_of(object).writes.empty();
}

}  // namespace autotune::rewriter
