// The effects that only one member of a team may have: stores that leave the thread, atomics and output.
#pragma once

#include <functional>
#include <set>

#include "rewriter/analysis/steady.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class SingleStores {
 public:
  // Refuses unless each store shows in the kernel's text whether it is to the thread's own variables.
  explicit SingleStores(const Variant& variant);

  struct Plan {
    std::set<const Node*> spared;
    std::function<NodePtr(const NodePtr&)> guard;
    // Whether guards may stand inside a statement. Otherwise it gets one as a whole.
    std::function<bool(const Node&)> may_enter = [](const Node&) { return true; };
  };

  // The tree with a guard around each statement that has such an effect, outside those that are spared.
  NodePtr guarded(const NodePtr& node, const Plan& plan) const;

 private:
  void refuse_results(const NodePtr& statement, const Node& store) const;
  bool writes_through(const Node& call, bool is_own) const;
  bool is_private(const NodePtr& object) const;
  bool is_private_address(const NodePtr& pointer) const;

  SteadyVariables steady_;
};

}  // namespace autotune::rewriter
