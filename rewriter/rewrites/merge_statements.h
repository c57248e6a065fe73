// Runs the copies of a merged thread side by side, statement by statement.
//
// A statement that is the same for all copies stays single, and so do a branch and a loop whose condition is. Any
// other goes into a loop over the copies, and each variable that it writes gains a copy index. That makes more
// statements differ, so the two are settled together, until nothing changes. Each copy still runs its statements in
// their order. Between copies there was no order to keep.
//
// Where a condition differs but usually holds, such as a bounds check, the code gets two paths:
//
//   if (i < n) A   ->   if (all_copies(i[c] < n)) { A, side by side } else { for (c...) if (i[c] < n) A }
//
// Later steps may add to the first path's condition, since the second is right in any case.
//
// A barrier is one more statement that stays single. It needs nothing else here but a mask in place of the second
// path, for copies that have returned or branched away.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

struct Copies {
  VariablePtr counter;
  int count;
};

// `body` is the variant's, with the thread's position already written in terms of the counter.
NodePtr merge_statements(Variant& variant, const NodePtr& body, const Copies& copies);

}  // namespace autotune::rewriter
