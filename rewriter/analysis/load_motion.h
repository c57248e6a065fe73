// Whether a load may be made on the other side of some code. Both are in the kernel's own body.
#pragma once

#include <map>

#include "rewriter/analysis/accesses.h"

namespace autotune::rewriter {

class LoadMotion {
 public:
  explicit LoadMotion(const Analysis& analysis);

  // Null unless the object is in global memory.
  const Access* global_access(const NodePtr& object) const;

  // Whether the code orders accesses, or may end the kernel in a way that the tree does not show.
  static bool stops_loads(const NodePtr& code);
  // Whether it may store to what the load reads.
  bool may_change(const NodePtr& code, const Access& load) const { return may_change(code, load, nullptr); }
  // The same before it makes that load. It has no loop.
  bool may_change_earlier(const NodePtr& code, const Access& load) const { return may_change(code, load, &load); }

 private:
  bool may_change(const NodePtr& code, const Access& load, const Access* end) const;

  const Analysis& analysis_;
  std::multimap<const Node*, const Access*> direct_;  // by object
};

}  // namespace autotune::rewriter
