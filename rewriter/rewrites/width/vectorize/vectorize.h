// The ways in which vectorize finds lanes. Each refuses if it can pack nothing.
#pragma once

#include <string>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/rewrites/width/vectorize/packs.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Across the copies of a merged thread.
void vectorize_threads(Variant& variant, Strides strides);

// Across the copies that merged blocks have of a shared array.
void vectorize_shared(Variant& variant, const Variable& array);

// Along the loops that have this name, which merging may have made several.
void vectorize_loop(Variant& variant, const std::string& name, int lanes);

// Among the accesses of a block's statements: see pack_runs.h.
void vectorize_statements(Variant& variant);
// Null if there is no run for it to pack.
const Access* first_access_in_run(const Analysis& analysis);

}  // namespace autotune::rewriter
