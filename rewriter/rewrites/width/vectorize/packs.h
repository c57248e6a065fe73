// Turns the accesses that a loop's lanes make to neighbouring elements into one wide access, a pack.
//
// The lanes are the copies of a merged thread, or a few iterations of a loop. A pack is a small array that is loaded
// before them and stored after them, and stands for the memory in between:
//
//   for (lane...) y[i + lane] += x[i + lane];   ->   load x_pack and y_pack
//                                                    for (lane...) y_pack[lane] += x_pack[lane];
//                                                    store y_pack
//
// Every lane must make the access in any case, so that nothing new is read or written. Where moving it could change
// what another access sees, the emitted code checks that the two do not overlap, or the access stays as it is.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "rewriter/model/traffic.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Whether a stride that is an argument, as an accessor's is, is taken for 1. The packs' conditions then check that too.
enum class Strides { kKnown, kUnit };

struct LaneLoop {
  int number;    // in the analysis
  NodePtr body;  // of one lane
  int lanes;
  bool is_ordered;  // iterations are, and copies are not

  // An expression over the loop's counter, for the first and for the last element that the loop will reach.
  std::function<NodePtr(const NodePtr&)> at_first;
  std::function<NodePtr(const NodePtr&)> at_last;
  NodePtr first_to_last;  // in elements; null if they are the first and last lane
  Strides strides = Strides::kKnown;
};

// Whether an expression is the same in every lane.
bool is_fixed(const LaneLoop& loop, const NodePtr& expression);

struct Packing {
  Nodes conditions;  // under which the rest is right
  Nodes loads;
  NodePtr body;  // uses `lane`
  Nodes stores;
};

// The accesses of a loop that step through global memory one element at a time, and are narrow enough to pack.
std::vector<const Access*> unit_stride_accesses(const Analysis& analysis, int loop, Strides strides = Strides::kKnown);

// The numbers of lanes that give such accesses 16 and 8 bytes, the largest first.
std::set<int, std::greater<>> useful_lane_counts(const std::vector<const Access*>& accesses);

// Refuses if nothing can be packed.
Packing pack_accesses(Variant& variant, const Analysis& analysis, const LaneLoop& loop, const NodePtr& lane);

}  // namespace autotune::rewriter
