// What a kernel's atomics do, and whether their order can show.
#pragma once

#include <set>
#include <string>

#include "rewriter/analysis/memory/accesses.h"

namespace autotune::rewriter {

// It changes a float, be it with an instruction of its own or by swapping the bits.
bool is_float_atomic(const Access& access);

// Sums of floats commute only up to rounding.
enum class Numbers { kIntegers, kFloats };

// For a call that updates such a number in a way that commutes: "Add", also for atomicSub, or "Min", "Max", "And", "Or"
// or "Xor". Else empty.
std::string atomic_operation(const Node& call, Numbers numbers = Numbers::kIntegers);

// Those atomics, where their result is not used. Those of one operation and type may be combined, in any order.
class AtomicUpdates {
 public:
  AtomicUpdates(const Analysis& analysis, const NodePtr& body, Numbers numbers = Numbers::kIntegers);

  bool has(const Access& access) const { return calls_.contains(access.call); }
  bool commute(const Access& update, const Access& other) const;

  // Refuses unless the update may be made later, or by another thread, as far as other atomics and fences can tell.
  void refuse_observers(const Access& update) const;

 private:
  const Analysis& analysis_;
  NodePtr body_;
  Numbers numbers_;
  std::set<const Node*> calls_;
  mutable bool has_plain_body_ = false;  // it has been searched for waits and unknown code
};

}  // namespace autotune::rewriter
