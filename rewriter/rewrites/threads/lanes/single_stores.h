// The effects that only one lane of a group may have: stores that leave the thread, atomics and output.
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

  // The tree with `guard` around each statement that has such an effect, outside those in `spared`.
  NodePtr guarded(const NodePtr& node, const std::set<const Node*>& spared,
                  const std::function<NodePtr(const NodePtr&)>& guard) const;

 private:
  bool is_private(const NodePtr& object) const;
  bool is_private_address(const NodePtr& pointer) const;

  SteadyVariables steady_;
};

}  // namespace autotune::rewriter
