// Elements that several of a team's loops load, of which each member keeps its first few in registers.
//
//   for (trip...) sum += x[trip];         ->   float x_kept[8];   ...loaded for trips member, member + 32, and so on...
//   for (trip...) y[trip] = x[trip] / sum;     for (kept...) sum += x_kept[kept];
//                                              for (kept...) y[trip] = x_kept[kept] / sum;
//
// The loops make the same iterations, stand side by side, and nothing in the kernel may write those elements.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "rewriter/normalize/numbered_loop.h"

namespace autotune::rewriter {

class KeptRows {
 public:
  // Each member keeps `depth` elements of a row. Refuses if there is no such row.
  KeptRows(Variant& variant, const std::set<NodePtr>& loops, int depth);

  int depth() const { return depth_; }
  // For the top of the kernel.
  Nodes declarations() const;

  bool is_used_in(const NumberedLoop& loop) const;
  // Statements for the loop's iteration, if it is the first to need some rows. `kept` is where in them the elements go.
  Nodes loads(const NumberedLoop& loop, const NodePtr& kept) const;
  // What stands for the objects in the loop's body, likewise.
  std::map<const Node*, NodePtr> elements(const NumberedLoop& loop, const NodePtr& kept) const;

 private:
  struct Row {
    VariablePtr array;
    std::vector<const Access*> loads;  // the first is made in each iteration of its loop
  };

  int depth_;
  std::vector<Row> rows_;
};

}  // namespace autotune::rewriter
