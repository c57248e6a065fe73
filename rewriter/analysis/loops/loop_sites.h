// The accesses that a loop's own text makes, with their addresses in terms of what holds before the loop, so that code
// there can check which memory the loop will touch.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "rewriter/analysis/loops/counted_loop.h"
#include "rewriter/analysis/memory/accesses.h"

namespace autotune::rewriter {

// A loop whose counter takes every value between two that are known before the outermost loop.
struct Level {
  const Variable* counter;
  NodePtr first;
  NodePtr last;
};

struct LoopSite {
  NodePtr user;     // the kLoad, kAssign, kIncrement or kModify
  NodePtr address;  // null if it needs more than the levels' counters and what the loop leaves unchanged
  std::vector<Level> levels;
  Nodes entries;              // of the inner loops around it
  bool is_sure = true;        // it runs in each iteration of each loop around it, up to a break
  bool is_in_header = false;  // of the outermost loop
  // It runs in just the iterations in which these hold, asked in their order. Nothing if they are not known as
  // `address` is, or in an inner loop.
  std::optional<Nodes> guards = Nodes{};

  // What `address` points to.
  NodePtr object() const;
};

// By object. `outermost` describes the loop itself, if it is a level. Its header's first statement counts as done.
std::map<const Node*, LoopSite> sites_of(const NodePtr& loop, const std::optional<Level>& outermost);

// The same for a list of statements, in terms of what holds before it.
std::map<const Node*, LoopSite> sites_in(const Nodes& statements);

// The start of a loop that has one, in the counter's type.
NodePtr first_value(const CountedLoop& counted);

// Nothing if the loop may end early. `first` and `bound` are the counted loop's, as they are to be written.
std::optional<Level> as_level(const CountedLoop& counted, const NodePtr& first, const NodePtr& bound);
// The loop's condition for that first value, or null if numbers show that it holds.
NodePtr entry_condition(const CountedLoop& counted, const NodePtr& first, const NodePtr& bound);

// Whether some of its arithmetic may be cut to 32 bits or lose its sign, where an Index would go on.
bool may_wrap_around(const NodePtr& address);

// Pointers such that every access of a site lies between the lowest and the highest, provided the conditions hold.
struct Corners {
  Nodes addresses;
  Nodes conditions;
};

// `loop` is the number of the outermost loop in the access's analysis. Nothing unless the address is linear in each
// counter.
std::optional<Corners> corners_of(const LoopSite& site, const Access& access, int loop);

}  // namespace autotune::rewriter
