// Packs for runs: accesses that statements make to neighbouring elements, each with an address of its own, such as
// `x[4 * i]` to `x[4 * i + 3]`, or the members of a struct.
#pragma once

#include <vector>

#include "rewriter/rewrites/width/vectorize/packs.h"

namespace autotune::rewriter {

// For each run of 16 or 8 bytes, the positions in `accesses` of its elements. All of them are written, or none.
std::vector<std::vector<std::size_t>> find_runs(const std::vector<const Access*>& accesses);

// `once` is the number of a loop that the analysis has seen around `body`. Refuses if nothing can be packed.
Packing pack_runs(Variant& variant, const Analysis& analysis, int once, const NodePtr& body);

}  // namespace autotune::rewriter
