#include "rewriter/rewrites/loops.h"

#include "rewriter/tree/build.h"

namespace autotune::rewriter {

NodePtr transform_loops(const NodePtr& tree,
                        const std::function<NodePtr(const NodePtr&, const NodePtr&, const std::string&)>& change) {
  const bool has_pragma = tree->is(Kind::kPragma) && (*tree)[0]->is_loop();
  const NodePtr& was = has_pragma ? (*tree)[0] : tree;
  Nodes children;
  for (const NodePtr& child : was->children) children.push_back(transform_loops(child, change));
  const NodePtr now = with_children(was, children);
  if (was->is_loop() && has_text(tree) && has_text(was)) {
    if (NodePtr changed = change(was, now, has_pragma ? tree->text : "")) return changed;
  }
  return has_pragma ? with_child(tree, 0, now) : now;
}

NodePtr with_pragma(const std::string& pragma, const NodePtr& loop) {
  return pragma.empty() ? loop : build::make({.kind = Kind::kPragma, .children = {loop}, .text = pragma});
}

}  // namespace autotune::rewriter
