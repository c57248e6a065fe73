#include "rewriter/normalize/gathering_functions.h"

#include <algorithm>

#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/numbered_loop.h"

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

}  // namespace

std::set<NodePtr> loops_without_gatherers(Variant& variant, const std::set<std::string>& names, Gatherers which) {
  std::set<const Function*> functions;
  for (const std::string& name : names)
    for (const NodePtr& loop : find_loops(variant, name)) add_gatherers(loop, which, functions);
  variant.body = inline_calls(variant, variant.body, [&](const Function& each) { return functions.contains(&each); });
  std::set<NodePtr> loops;
  for (const std::string& name : names) std::ranges::copy(find_loops(variant, name), std::inserter(loops, loops.end()));
  return loops;
}

}  // namespace autotune::rewriter
