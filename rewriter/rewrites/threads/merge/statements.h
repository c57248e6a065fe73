// Runs the copies of a merged thread side by side, statement by statement.
//
// A statement that is the same for all copies stays single, and so do a barrier, and a branch and a loop whose
// condition is the same. Any other goes into loops along the axes of the copies that it varies with, and each variable
// that it writes gains a copy index for each of them. That makes more statements vary, so the two are settled together,
// until nothing changes. Each copy still runs its statements in their order. Between two barriers, there was no order
// to keep among the copies.
//
// With blocks merged along x and y, a tiled matrix product becomes a register-tiled one:
//
//   a[ty][tx] = A[row * k + ...];      ->   for (cy...) a[cy][ty][tx] = A[row[cy] * k + ...];
//   b[ty][tx] = B[... + col];               for (cx...) b[cx][ty][tx] = B[... + col[cx]];
//   sum += a[ty][e] * b[e][tx];             for (cy...) for (cx...) sum[cy][cx] += a[cy][ty][e] * b[cx][e][tx];
//
// Where a condition differs but usually holds, such as a bounds check, the code gets two paths:
//
//   if (i < n) A   ->   if (all_copies(i[c] < n)) { A, side by side } else { for (c...) if (i[c] < n) A }
//
// Later steps may add to the first path's condition, since the second is right in any case. Around a barrier there can
// be only one path, and each copy gets a flag that says whether it is on it: see predication.h.
#pragma once

#include "rewriter/rewrites/threads/merge/copies.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The only volatile accesses that a merge takes are those by which lanes exchange values.
inline constexpr unsigned kNeedsWholeWarp = kWarpExchange | kVolatile;

// `logical` is `body` with the thread's position written in terms of the counters.
NodePtr merge_statements(Variant& variant, const NodePtr& body, const NodePtr& logical, const Copies& copies);

}  // namespace autotune::rewriter
