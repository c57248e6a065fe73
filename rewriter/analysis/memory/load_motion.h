// Whether a load may be made on the other side of some code. Both are in the kernel's own body.
#pragma once

#include <map>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class LoadMotion {
 public:
  // If the variant has a host function anyway, that may check that planes of one array are apart.
  explicit LoadMotion(const Variant& variant);
  // Those that the answers so far rest on.
  void add_checks(LaunchRule& rule) const;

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

  bool may_overlap(const Access& store, const Access& load) const;

  const ParsedKernel& kernel_;
  const Analysis& analysis_;
  bool may_check_;
  mutable std::map<std::vector<LaunchRule::Value>, std::uint64_t> distances_;  // the largest multiple of each product
  std::multimap<const Node*, const Access*> direct_;                           // by object
};

}  // namespace autotune::rewriter
