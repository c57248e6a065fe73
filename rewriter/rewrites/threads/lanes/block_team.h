// A team that reaches beyond a warp, and meets at barriers.
//
// A tuned block holds the teams of one *unit* of the original's threads, and its members lie along another axis.
//
//   unit       tuned block       member        for
//   a thread   1 x N x 1         threadIdx.y   a long row for each thread
//   a warp     32 x 1 x N        threadIdx.z   a warp for each row: each member's warp repeats the original's shuffles
//   a block    X x Y x (Z * N)   threadIdx.z   a block for each row: its barriers and shared memory stay
//
// All threads of a unit must get to a shared loop together, since a barrier follows it.
#pragma once

#include "rewriter/analysis/threads/convergence.h"
#include "rewriter/rewrites/threads/lanes/single_stores.h"
#include "rewriter/rewrites/threads/lanes/team.h"

namespace autotune::rewriter {

class BlockTeam : public Team {
 public:
  // kWarps is a warp, or the whole block if its threads work together.
  enum class Unit { kThread, kWarps };

  // The variant's block is fixed, and `loops` are those to be shared. Refuses.
  BlockTeam(Variant& variant, int count, Unit unit, const std::set<NodePtr>& loops);

  NodePtr meeting() const override;
  NodePtr combined(const Combinations& combinations) const override;
  NodePtr with_single_stores(const NodePtr& body, std::set<const Node*> shared) override;
  NodePtr as_kernel(const NodePtr& body) override;

 private:
  void choose_warps(const std::set<NodePtr>& loops);
  bool is_one_thread() const { return unit_.volume() == 1; }
  int axis() const { return is_one_thread() ? 1 : 2; }
  VariablePtr shared_parts(const NodePtr& object, std::int64_t size) const;
  NodePtr combined_in_block(const Combinations& combinations) const;
  NodePtr combined_across_warps(const Combinations& combinations) const;

  SingleStores stores_;
  Dim3 unit_;
  Among among_ = Among::kBlock;
  VariablePtr slot_;  // the thread's number in the tuned block
};

}  // namespace autotune::rewriter
