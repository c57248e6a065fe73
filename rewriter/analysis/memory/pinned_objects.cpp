#include "rewriter/analysis/memory/pinned_objects.h"

#include <algorithm>

#include "rewriter/analysis/loops/counted_loop.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

bool always_reads(const NodePtr& node, const Variable& variable);

bool always_reads_argument(const Node& call, std::size_t position) {
  return !call.borrows(position) || always_reads(call.callee->body, *call.callee->parameters[position]);
}

bool surely_runs(const NodePtr& loop) {
  const std::optional<CountedLoop> counted = as_counted_loop(loop);
  if (!counted || !counted->start) return false;
  const std::optional<std::int64_t> from = constant_value(counted->start);
  const std::optional<std::int64_t> to = constant_value(counted->bound);
  return from && to && (counted->step > 0 ? 0 <= *from && *from < *to : 0 <= *to && *to < *from);
}

bool always_reads(const NodePtr& node, const Variable& variable) {
  if (node->is(Kind::kVariable)) return node->variable.get() == &variable;
  if (node->is(Kind::kUnevaluated)) return false;
  std::size_t sure =
      node->is(Kind::kIf) || node->is(Kind::kSwitch) || node->may_skip_operand() ? 1 : node->children.size();
  if (node->is(Kind::kFor) && !surely_runs(node)) sure = 2;
  for (std::size_t index = 0; index < sure; ++index) {
    const NodePtr& part = (*node)[index];
    if (always_reads(part, variable) && always_reads_argument(*node, index)) return true;
    if (part->is_statement() && effects_of(part).jumps()) return false;
  }
  return false;
}

}  // namespace

bool is_unwritten_dereference(const Node& object) { return object.is(Kind::kDereference, "") && object.implicit; }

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
    for (std::size_t index = 0; index < node->children.size(); ++index) {
      if (!node->borrows(index)) continue;
      const NodePtr& argument = (*node)[index];
      if (!node->callee->parameters[index]->type->element->is_const || effects_of(node).writes_memory) {
        visit(argument, pin_loads);
      } else if (argument->is(Kind::kLoad) && !always_reads_argument(*node, index)) {
        pin_loads(argument);
      }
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
