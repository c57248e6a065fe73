// What a kernel's atomics do, and whether their order can show.
#pragma once

#include <set>
#include <string>

#include "rewriter/analysis/accesses.h"

namespace autotune::rewriter {

// It changes a float, be it with an instruction of its own or by swapping the bits.
bool is_float_atomic(const Access& access);

// For a call that updates an integer in a way that commutes: "Add", also for atomicSub, or "Min", "Max", "And", "Or" or
// "Xor". Else empty.
std::string integer_operation(const Node& call);

// The integer atomics whose result is not used. Those of one operation and type may be combined, in any order.
class IntegerUpdates {
 public:
  IntegerUpdates(const Analysis& analysis, const NodePtr& body);

  bool has(const Access& access) const { return calls_.contains(access.call); }
  bool commute(const Access& update, const Access& other) const;

  // Refuses unless the update may be made later, or by another thread, as far as other atomics and fences can tell.
  void refuse_observers(const Access& update) const;

 private:
  const Analysis& analysis_;
  NodePtr body_;
  std::set<const Node*> calls_;
  mutable bool has_plain_body_ = false;  // it has been searched for waits and unknown code
};

}  // namespace autotune::rewriter
