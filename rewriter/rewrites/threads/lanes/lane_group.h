// A team of neighbouring lanes.
//
// The grid grows. So a block with barriers or shared memory becomes several, if each can fill that memory for itself.
// Otherwise the block grows instead.
#pragma once

#include <optional>

#include "rewriter/analysis/threads/filling.h"
#include "rewriter/rewrites/threads/lanes/single_stores.h"
#include "rewriter/rewrites/threads/lanes/team.h"

namespace autotune::rewriter {

class LaneGroup : public Team {
 public:
  // kRoomy gives independent threads in a small block of one row a larger one, of which a multiprocessor holds enough.
  enum class Block { kKept, kRoomy };

  // The variant's block is fixed, and `loops` are those to be shared. Refuses.
  LaneGroup(Variant& variant, int count, const std::set<NodePtr>& loops, Block wish);

  NodePtr mask() const;

  NodePtr meeting() const override;
  NodePtr combined(const Combinations& combinations) const override;
  NodePtr with_single_stores(const NodePtr& body, std::set<const Node*> shared) override;
  NodePtr as_kernel(const NodePtr& body) override;

 private:
  SingleStores stores_;
  VariablePtr group_;  // its mask
  std::optional<Filling> filling_;
  VariablePtr filler_;
  bool grows_block_ = false;
  bool has_roomy_block_ = false;
};

}  // namespace autotune::rewriter
