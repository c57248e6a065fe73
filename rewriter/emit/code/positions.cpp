#include "rewriter/emit/code/positions.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// Conversions between integers of 32 bits and more keep a position's value.
const Node& bare(const NodePtr& expression) {
  const Node& node = *without_parens(expression);
  const bool keeps_value = node.is(Kind::kCast) && node.type->kind == Type::Kind::kInteger && node.type->bytes >= 4;
  return keeps_value ? bare(node[0]) : node;
}

// `blockIdx.x * blockDim.x + threadIdx.x`, with the operands in any order.
bool is_global_position(const Node& sum, int axis, const std::optional<Dim3>& block) {
  const auto is = [&](const NodePtr& operand, Builtin which) {
    const Node& node = bare(operand);
    if (which == Builtin::kBlockDim && block && node.is(Kind::kConstant)) return node.value == (*block)[axis];
    return node.is(Kind::kBuiltin) && node.builtin == which && node.axis == axis;
  };
  if (!sum.is(Kind::kBinary, "+")) return false;
  const bool thread_is_first = is(sum[0], Builtin::kThreadIdx);
  const Node& product = bare(sum[thread_is_first ? 1 : 0]);
  return (thread_is_first || is(sum[1], Builtin::kThreadIdx)) && product.is(Kind::kBinary, "*") &&
         ((is(product[0], Builtin::kBlockIdx) && is(product[1], Builtin::kBlockDim)) ||
          (is(product[1], Builtin::kBlockIdx) && is(product[0], Builtin::kBlockDim)));
}

NodePtr replacement(const Position& position, Builtin which) {
  switch (which) {
    case Builtin::kThreadIdx: return position.thread;
    case Builtin::kBlockIdx: return position.block;
    case Builtin::kBlockDim: return position.block_size;
    case Builtin::kGridDim: return position.grid_size;
    default: return nullptr;
  }
}

NodePtr from_parts(const Position& position, int axis) {
  const auto part = [&](Builtin which) {
    const NodePtr known = replacement(position, which);
    return known ? known : build::builtin(which, axis);
  };
  return build::binary(build::binary(part(Builtin::kBlockIdx), "*", part(Builtin::kBlockDim)), "+",
                       part(Builtin::kThreadIdx));
}

bool is_builtin(const Node& node) { return node.is(Kind::kBuiltin); }

}  // namespace

NodePtr replace_positions(const NodePtr& tree, const Positions& positions, const std::optional<Dim3>& block) {
  const auto is_replaced = [&](const Node& node) {
    return is_builtin(node) && positions.at(node.axis) && replacement(*positions.at(node.axis), node.builtin);
  };
  return transform(tree, [&](const Node& was, const NodePtr& now) {
    if (const NodePtr use = was.callee ? find_node_or_in_callees(was.callee->body, is_replaced) : nullptr)
      refuse(use->line, fmt::format("{} is read in a function that cannot be written out in the kernel", use->text));
    // A macro that stands for the position has text only around it, or around its parentheses.
    const bool is_in_parentheses = was.is(Kind::kParen) && !has_text(was[0]);
    const Node& sum = is_in_parentheses ? *without_parens(was[0]) : was;
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<Position>& position = positions.at(axis);
      if (!position || !is_global_position(sum, axis, block) || !has_text(now)) continue;
      if (!position->global && !is_in_parentheses && can_take_apart(now)) continue;
      const NodePtr whole = duplicate(position->global ? position->global : from_parts(*position, axis));
      return was.type->bytes == 4 && !was.type->is_signed ? whole : build::cast(was.type, whole);
    }
    return is_replaced(was) ? duplicate(replacement(*positions.at(was.axis), was.builtin)) : now;
  });
}

NodePtr find_use_of_blocks(const NodePtr& tree, int axis) {
  const auto is_of_axis = [&](const Node& node) { return is_builtin(node) && node.axis == axis; };
  const auto are = [&](const Node& one, const Node& other) {
    return is_of_axis(one) && is_of_axis(other) && one.builtin == Builtin::kGridDim &&
           other.builtin == Builtin::kBlockDim;
  };
  if (is_of_axis(*tree)) return tree;
  if (tree->is(Kind::kBinary, "*") &&
      (are(bare((*tree)[0]), bare((*tree)[1])) || are(bare((*tree)[1]), bare((*tree)[0]))))
    return nullptr;
  if (is_global_position(*tree, axis, {})) return nullptr;
  for (const NodePtr& child : tree->children)
    if (NodePtr use = find_use_of_blocks(child, axis)) return use;
  return tree->callee ? find_node_or_in_callees(tree->callee->body, is_of_axis) : nullptr;
}

NodePtr global_position(Variant& variant, int axis) {
  return from_parts({.block_size = variant.block_size(axis)}, axis);
}

NodePtr original_grid(Variant& variant, int axis) {
  if (variant.grid_parameter.empty()) variant.grid_parameter = variant.local_name("original_grid");
  const int own = static_cast<int>(variant.rule.axes[axis]);
  const NodePtr extent = build::builtin(Builtin::kOriginalGrid, own, variant.grid_parameter);
  return variant.rule.spread[own] > 1 ? build::binary(extent, "*", build::constant(variant.rule.spread[own])) : extent;
}

NodePtr logical_grid(Variant& variant, int axis) {
  const auto [times, over] = variant.rule.grid_ratio(axis);
  NodePtr extent = original_grid(variant, axis);
  if (times > 1) extent = build::binary(extent, "*", build::constant(times));
  return over > 1 ? build::binary(build::plus(extent, over - 1), "/", build::constant(over)) : extent;
}

VariablePtr position_variable(Variant& variant, const std::string& wish, const TypePtr& of) {
  Type type = *of;
  type.is_const = true;
  return build::variable(variant.local_name(wish), std::make_shared<Type>(type));
}

}  // namespace autotune::rewriter
