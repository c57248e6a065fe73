#include "rewriter/normalize/gathering_functions.h"

#include <algorithm>

#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/numbered_loop.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

void add_gatherers(const NodePtr& loop, Gatherers which, std::set<const Function*>& functions) {
  const auto add_if_given = [&](const NodePtr& call, const Variable* result) {
    const auto hands_on = [&](const NodePtr& argument) {
      return argument->is(Kind::kModify) || (result && mention_of(argument, *result));
    };
    if (!call->callee || std::ranges::none_of(call->children, hands_on)) return;
    if (which == Gatherers::kAll ||
        (!call->text.starts_with("operator") && without_comments(call->callee->body->children).size() > 1))
      functions.insert(call->callee.get());
  };
  visit(loop, [&](const NodePtr& node) {
    node->is(Kind::kAssign) ? add_if_given(without_conversions(node->assigned()), root_variable(node->target()))
                            : add_if_given(node, nullptr);
  });
}

// `a += x, b += y;` as two statements.
NodePtr without_commas(const NodePtr& node) {
  if (node->is(Kind::kExpression) && has_text(node)) {
    Nodes statements = comma_operands((*node)[0]);
    std::ranges::transform(statements, statements.begin(), build::statement);
    return statements.size() > 1 ? build::block(statements) : node;
  }
  Nodes children = node->children;
  // A loop's header takes no statements in the place of one.
  for (std::size_t index = node->is(Kind::kFor) ? 1 : 0; node->is_statement() && index < children.size(); ++index)
    children[index] = without_commas(children[index]);
  return with_children(node, children);
}

}  // namespace

std::set<NodePtr> loops_without_gatherers(Variant& variant, const std::set<std::string>& names, Gatherers which) {
  std::set<const Function*> functions;
  for (const std::string& name : names)
    for (const NodePtr& loop : find_loops(variant, name)) add_gatherers(loop, which, functions);
  variant.body = inline_calls(variant, variant.body, [&](const Function& each) { return functions.contains(&each); });
  for (const std::string& name : which == Gatherers::kAll ? names : std::set<std::string>())
    for (const NodePtr& loop : find_loops(variant, name))
      variant.body = with_replaced(variant.body, loop, without_commas(loop));
  std::set<NodePtr> loops;
  for (const std::string& name : names) std::ranges::copy(find_loops(variant, name), std::inserter(loops, loops.end()));
  return loops;
}

}  // namespace autotune::rewriter
