#include "rewriter/tree/refuse.h"

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

void refuse(const Line& line, const std::string& reason) { throw Refused({"", line.place(), reason}); }

void refuse_hidden_use(const Variable& variable) {
  if (!variable.hidden_use) return;
  refuse(*variable.hidden_use, "'" + variable.name +
                                   "' is mentioned where it cannot be followed: in a lambda, a type, assembly, "
                                   "or text that a macro or `if constexpr` drops");
}

void refuse_hidden_code(const Function& function, const NodePtr& statement) {
  for (const Function::Hidden& hidden : function.hidden) {
    if (find_node(statement, [&](const Node& node) { return node.span && node.span.contains(hidden.span); }))
      refuse(hidden.line, "the code around an #if, another directive or an `if constexpr` cannot be rearranged");
  }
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
