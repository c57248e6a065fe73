// The edits of a kernel where it stands, and the way back for builds that its assumptions do not hold in.
//
//   A padding    `tile[N][N == 32 ? N + 1 : N]` is the original's array elsewhere.
//   Any other    keeps the original body under an #else, if there is something for an #if to test.
//
// Where neither can undo the edit, a static_assert stops the build.
#pragma once

#include <vector>

#include "rewriter/emit/diff/build_guard.h"

namespace autotune::rewriter {

std::vector<Edit> edits_in_place(Variant& variant, const BuildGuard& guard);

// Whether a flag or an instantiation could run into that static_assert, and not only an edit of the source.
bool may_stop_other_builds(const Variant& variant);

// Whether those leave the body as it was under an #else.
bool keeps_original_body(const Variant& variant, const BuildGuard& guard);

}  // namespace autotune::rewriter
