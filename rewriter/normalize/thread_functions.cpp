#include "rewriter/normalize/thread_functions.h"

#include "rewriter/normalize/inline_calls.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

NodePtr rebuilt(const NodePtr& expression);

NodePtr result_of(const Node& call) {
  if (!call.callee || !call.children.empty()) return nullptr;
  const Nodes statements = without_comments(statements_of(call.callee->body));
  const bool only_returns =
      statements.size() == 1 && statements[0]->is(Kind::kReturn) && !statements[0]->children.empty();
  return only_returns ? rebuilt((*statements[0])[0]) : nullptr;
}

// Null unless it consists of built-in variables, digits and integer operations.
NodePtr rebuilt(const NodePtr& expression) {
  const Node& node = *without_parens(expression);
  if (node.type->kind != Type::Kind::kInteger || node.type->bytes < 4 || node.type->bytes > 8) return nullptr;
  if (node.is(Kind::kBuiltin)) return build::builtin(node.builtin, node.axis);
  if (node.is(Kind::kCall)) return result_of(node);
  if (node.is(Kind::kConstant))
    return literal_value(expression) ? build::constant(*node.value, node.text, node.type) : nullptr;
  if (!node.is(Kind::kCast) && !node.is(Kind::kBinary)) return nullptr;

  Nodes operands;
  for (const NodePtr& child : node.children) {
    // Helpers that each call the next one twice would double it at each level.
    constexpr int kMostNodes = 256;
    const NodePtr& operand = operands.emplace_back(rebuilt(child));
    if (!operand || count_nodes(operand, [](const Node&) { return true; }) > kMostNodes) return nullptr;
  }
  // The function's own name for a type may mean nothing where it is called.
  const TypePtr type = plain_integer(node.type->bytes, node.type->is_signed);
  if (node.is(Kind::kCast)) return build::cast(type, operands[0]);
  return build::make({.kind = Kind::kBinary, .children = operands, .text = node.text, .type = type});
}

// Replaces each call of a function that has no parameters and only returns arithmetic on threadIdx and its like. That
// needs none of the function's words, so it may stand anywhere.
NodePtr inline_position_helpers(const NodePtr& body) {
  return transform(body, [](const Node& was, const NodePtr& now) {
    const NodePtr result = has_text(now) ? result_of(was) : nullptr;
    return result && find_node(result, [](const Node& node) { return node.is(Kind::kBuiltin); }) ? result : now;
  });
}

bool is_builtin(const Node& node) { return node.is(Kind::kBuiltin); }

}  // namespace

NodePtr body_with_positions(Variant& variant) {
  if (!has_text(variant.body) || !can_take_apart(variant.body) || !variant.body->is(Kind::kBlock))
    refuse({}, "a macro writes the kernel's body");
  refuse_traits(variant.body, kUnknown, "may depend on which thread runs it");
  refuse_hidden_code(*variant.kernel->function, variant.kernel->function->body);
  return with_thread_functions_inlined(variant);
}

NodePtr with_thread_functions_inlined(Variant& variant) {
  // What is written out may call position helpers of its own.
  return inline_position_helpers(
      inline_calls(variant, inline_position_helpers(variant.body), [](const Function& function) {
        return find_node_or_in_callees(function.body, is_builtin) || find_trait(function.body, kBarrier | kOwnBlock);
      }));
}

}  // namespace autotune::rewriter
