#include "rewriter/tree/refuse.h"

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

void refuse(const Line& line, const std::string& reason) { throw Refused({"", line.place(), reason}); }

void refuse_hidden_use(const Variable& variable) {
  if (!variable.hidden_use) return;
  refuse(*variable.hidden_use, "'" + variable.name +
                                   "' is mentioned where it cannot be followed: in a skipped branch or macro, a "
                                   "lambda, a type or assembly");
}

void refuse_hidden_code(const Function& function, const NodePtr& statement) {
  const std::string reason = "an #if or `if constexpr` may give another build other code here";
  for (const Function::Hidden& hidden : function.hidden) {
    if (find_node(statement, [&](const Node& node) { return node.span && node.span.contains(hidden.span); }))
      refuse(hidden.line, reason);
  }
  const NodePtr call =
      find_node_or_in_callees(statement, [](const Node& node) { return node.callee && !node.callee->hidden.empty(); });
  if (call) refuse(call->callee->hidden.front().line, reason);
}

void refuse_traits(const NodePtr& statement, unsigned traits, const std::string& consequence) {
  if (const NodePtr found = find_trait(statement, traits))
    refuse(found->line, describe_trait(*found) + " " + consequence);
}

void refuse_statics(const NodePtr& statement) {
  if (const NodePtr kept = find_node(statement, &Node::declares_static))
    refuse(kept->line, "'" + kept->text + "' would be declared twice");
}

}  // namespace autotune::rewriter
