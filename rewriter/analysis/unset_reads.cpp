#include "rewriter/analysis/unset_reads.h"

namespace autotune::rewriter {
namespace {

class UnsetFinder {
 public:
  explicit UnsetFinder(const std::function<NodePtr(const NodePtr&)>& asked) : asked_(asked) {}

  // `unset` has the variables that may have no value before the node, and then those after it.
  void search(const NodePtr& node, Variables& unset) {
    // A jump to the label passes what the statements before it have set.
    if (node->is(Kind::kCase)) unset.insert(before_switch_.begin(), before_switch_.end());
    if (const NodePtr part = asked_(node)) note_reads(part, unset);

    if (node->is(Kind::kIf)) {
      search(node->condition(), unset);
      Variables otherwise = unset;
      search(node->then_side(), unset);
      search(node->else_side(), otherwise);
      unset.merge(otherwise);
      return;
    }
    if (node->is(Kind::kSwitch)) before_switch_.insert(unset.begin(), unset.end());
    for (std::size_t index = 0; index < node->children.size(); ++index) {
      if (always_runs(*node, index)) {
        search((*node)[index], unset);
      } else {
        Variables inside = unset;
        search((*node)[index], inside);
      }
    }
    if (node->is(Kind::kDeclarator) && node->variable->storage == Storage::kPrivate &&
        node->initial_value()->is(Kind::kEmpty))
      unset.insert(node->variable.get());
    if (node->is(Kind::kAssign, "=") && without_parens(node->target())->is(Kind::kVariable))
      unset.erase(root_variable(node->target()));
  }

  Variables found;

 private:
  static bool always_runs(const Node& node, std::size_t child) {
    if (node.is(Kind::kLambda) || node.is(Kind::kDo) || node.is(Kind::kUnevaluated)) return false;
    return child == 0 || !(node.is(Kind::kFor) || node.is(Kind::kSwitch) || node.may_skip_operand());
  }

  void note_reads(const NodePtr& part, const Variables& unset) {
    visit(part, [&](const NodePtr& node) {
      if (node->is(Kind::kLoad) && unset.contains(root_variable(node->target())))
        found.insert(root_variable(node->target()));
    });
  }

  const std::function<NodePtr(const NodePtr&)>& asked_;
  Variables before_switch_;  // unset where any switch so far began
};

}  // namespace

Variables unset_reads(const NodePtr& body, const std::function<NodePtr(const NodePtr&)>& asked) {
  UnsetFinder finder(asked);
  Variables unset;
  finder.search(body, unset);
  return finder.found;
}

}  // namespace autotune::rewriter
