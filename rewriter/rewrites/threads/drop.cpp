// specialize(block,32,1,1) drop(barriers)
//
//   for (int k = 0; k < n; ++k) {   ->   for (int k = 0; k < n; ++k) {
//     y[i] += a[k * n + i];                y[i] += a[k * n + i];
//     __syncthreads();                   }
//   }
//
// Barriers order nothing where no thread accesses what another of its block writes. Without them the threads are seen
// to be independent, which most other steps need.
#include <fmt/format.h>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/ownership.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "barriers") reject_form(step, kDrop.usage);
  const Dim3 block = required_block(step, variant);
  const NodePtr body = body_with_positions(variant);
  if (!find_trait(body, kBarrier)) refuse({}, "the kernel has no barrier");
  refuse_waiting(body);
  refuse_traits(body, kWarpExchange | kOwnBlock, "ties the threads together");
  refuse_traits(body, kOutput | kClock, "shows in which order the threads run");
  if (const Access* store = find_exchange(facts_of(variant, body), block))
    refuse(store->line, fmt::format("another thread may access what is stored to '{}'", name_of(*store)));

  variant.body = transform(body, [](const Node& was, const NodePtr& now) {
    // One that names a group would leave that variable unused, of which compilers warn.
    return is_barrier(was) && was[0]->children.empty() ? build::empty() : now;
  });
  refuse_traits(variant.body, kBarrier, "is not a plain statement of the kernel's");
}

}  // namespace

const Rewrite kDrop{"drop", "drop(barriers)", 1, 1, apply, false};

}  // namespace autotune::rewriter
