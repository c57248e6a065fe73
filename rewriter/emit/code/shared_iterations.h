// A loop whose iterations several threads share, with the loop as it was for where they cannot.
//
//   const int trips = trip_count(0, end[row], 1);
//   if (trips > 0 && CHECKS) SHARED else if (is_first) ALONE
//
// With an exact count and no checks, SHARED is all that is left.
#pragma once

#include "rewriter/normalize/numbered_loop.h"

namespace autotune::rewriter {

struct SharedIterations {
  VariablePtr trips;
  Nodes checks;
  NodePtr shared;    // runs the iterations below `trips` that are this thread's
  NodePtr is_first;  // holds in one of the threads, or is null if all are to run `alone`
  NodePtr alone;     // a loop without its start

  struct Statements {
    NodePtr declarations;
    NodePtr work;
  };
  Statements statements(Variant& variant, const NumberedLoop& loop) const;
};

}  // namespace autotune::rewriter
