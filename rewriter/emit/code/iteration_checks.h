// Conditions, to be asked before a loop, under which its iterations' accesses may change their order.
//
// A function gives false, and adds nothing, if it cannot put the question in words.
#pragma once

#include <vector>

#include "rewriter/normalize/numbered_loop.h"

namespace autotune::rewriter {

using Accesses = std::vector<const Access*>;

class IterationChecks {
 public:
  // `trips` holds the loop's count, which is positive where the conditions are asked.
  IterationChecks(Variant& variant, const NumberedLoop& loop, const VariablePtr& trips);

  // No iteration of the first accesses touches a byte that any iteration of the others does.
  bool keep_apart(const Accesses& some, const Accesses& others);
  // The same only for the load in the store's iteration, and in the `distance` after it. Both have the same stride.
  bool keep_ahead(const Access& load, const Access& store, const NodePtr& distance);
  // No two iterations of the accesses touch the same byte. All have the same stride.
  bool keep_iterations_apart(const Accesses& accesses);
  // `access` reaches in each iteration what `anchor` does `offset` later. Both have corners.
  void keep_together(const Access& anchor, const Access& access, int offset);

  // No iteration writes memory outside the thread that another touches. Refuses if that cannot be checked.
  void require_independent_iterations();

  void add(const NodePtr& condition) { add_once(conditions_, condition); }
  const Nodes& conditions() const { return conditions_; }

 private:
  struct Span {
    const Accesses& accesses;
    NodePtr first;
    NodePtr last;
  };

  bool keep_apart(const Span& one, const Span& other);
  void require_own_elements(const Accesses& buffer);

  Variant& variant_;
  const NumberedLoop& loop_;
  NodePtr last_trip_;
  Nodes conditions_;
};

// Whether two iterations surely touch other bytes, if each touches `bytes` in a row.
bool steps_past(const Index& stride, std::int64_t bytes);

}  // namespace autotune::rewriter
