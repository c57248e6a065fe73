// A loop with any even stride, as iterations that are numbered from zero and can run in any order.
//
//   for (int i = first; i < n; i += step)   ->   int i = first;                         start()
//     y[i] = *p++;                               trip_count(i, n, step)                 trip_count()
//                                                y[i + trip * step] = *(p + trip);      body()
//
// The count is zero for a loop that is too long for an int, or might wrap around. So a step keeps rest(), the loop as
// it was without its start, to run whatever is left.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/analysis/loops/loop_sites.h"
#include "rewriter/normalize/inductions.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Nothing for a loop that does not count evenly to a fixed bound.
std::optional<CountedLoop> as_numbered_loop(const NodePtr& loop);

// The loops of that name in the variant's own body, apart from fallbacks. A function that has one is written out first.
// Refuses if there is none.
Nodes find_loops(Variant& variant, const std::string& name);

class NumberedLoop {
 public:
  // The loop is in the variant's body. `wish` names the number of an iteration. Refuses.
  NumberedLoop(Variant& variant, const NodePtr& loop, const std::string& wish);

  const VariablePtr& trip() const { return trip_; }
  NodePtr start() const { return loop_->start(); }
  const Variable& counter() const { return *counted_.counter->variable; }
  // Whether start() does nothing but declare it with a number.
  bool only_declares_counter() const;

  // Which bounds count as known. A step that changes the launch anyway can have the host function check arguments.
  enum class Bounds { kConstant, kCheckedByHost };
  struct ExactCount {
    NodePtr value;  // an int that is never negative
    bool is_positive = false;
  };
  // Where the start and the stride are constants and the bound is known. All iterations are then numbered.
  std::optional<ExactCount> exact_count(Variant& variant, Bounds bounds) const;
  // An int, to be evaluated just after start().
  NodePtr trip_count(Variant& variant, Bounds bounds = Bounds::kConstant) const;
  // For code in which the counter keeps its first value: `x[trip]` for `x[i + trip]`, if start() is `int i = 0`.
  NodePtr with_start_folded(const NodePtr& tree) const;

  const NodePtr& body() const { return body_; }
  // Statements that move the counter, and all that steps with it, on by some iterations.
  NodePtr advance(const NodePtr& iterations) const;
  NodePtr rest() const;

  const Loop& facts() const { return analysis_.loops.at(number_); }
  const Analysis& analysis() const { return analysis_; }
  int number() const { return number_; }
  // In the order of evaluation.
  const std::vector<const Access*>& accesses() const { return accesses_; }

  // In body(). Null for an access that has none there.
  NodePtr object_of(const Access& access) const { return access.object ? inductions_.now(*access.object) : nullptr; }
  // Of body(), with an address in terms of trip(). Null for an access that has none, such as one in a function.
  const LoopSite* site_of(const Access& access) const;
  // In bytes, from one iteration to the next. Nothing unless that is the same all the time.
  std::optional<Index> stride_of(const Access& access) const;
  bool is_in_inner_loop(const Access& access) const;
  // Of the iterations from `first` to `last`.
  std::optional<Corners> corners_of(const Access& access, const NodePtr& first, const NodePtr& last) const;

 private:
  const Analysis& analysis_;
  NodePtr loop_;
  int number_;
  CountedLoop counted_;
  VariablePtr trip_;
  Inductions inductions_;
  NodePtr body_;
  std::vector<const Access*> accesses_;
  std::map<const Node*, LoopSite> sites_;
};

}  // namespace autotune::rewriter
