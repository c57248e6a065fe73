#include "rewriter/normalize/loops.h"

#include <fmt/format.h>

#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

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

NodePtr with_loops_replaced(const NodePtr& tree, std::set<NodePtr> loops,
                            const std::function<NodePtr(const NodePtr&)>& change) {
  NodePtr result = transform_loops(tree, [&](const NodePtr& was, const NodePtr& now, const std::string&) {
    if (loops.erase(was) == 0) return NodePtr();
    if (was != now) refuse(was->line, "a loop inside this one is spread too");
    return change(was);
  });
  if (!loops.empty()) refuse((*loops.begin())->line, "the code to change is inside the body of a macro");
  return result;
}

std::string name_of_loop(const NodePtr& loop) {
  const bool is_do = loop->is(Kind::kDo);
  Variables advanced = is_do ? Variables{} : effects_of(loop->step()).writes;
  if (advanced.empty()) advanced = effects_of(loop).writes;
  const auto is_counter = [&](const Node& node) {
    return node.is(Kind::kVariable) && advanced.contains(node.variable.get());
  };
  NodePtr counter = find_node(loop->condition(), is_counter);
  if (!counter && !is_do) counter = find_node(loop->step(), is_counter);
  return fmt::format("{}@{}", counter ? counter->variable->name : "loop", loop->line.number);
}

std::string name_of_loop(const Node& loop, const CountedLoop& counted) {
  return fmt::format("{}@{}", counted.counter->variable->name, loop.line.number);
}

std::set<const Node*> fallback_nodes(const NodePtr& tree) {
  std::set<const Node*> nodes;
  visit(tree, [&](const NodePtr& path) {
    if (path->role == Role::kFallback) visit(path, [&](const NodePtr& node) { nodes.insert(node.get()); });
  });
  return nodes;
}

NodePtr with_pragma(const std::string& pragma, const NodePtr& loop) {
  return pragma.empty() ? loop : build::make({.kind = Kind::kPragma, .children = {loop}, .text = pragma});
}

}  // namespace autotune::rewriter
