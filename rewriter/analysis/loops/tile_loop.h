// A loop whose block fills shared tiles in each iteration, waits, and then reads them.
#pragma once

#include "rewriter/tree/effects.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The shared arrays that the loop writes. Refuses unless it stores nothing else, only the loop uses them, and each
// iteration writes the same elements before it reads any. Then an iteration hands nothing to the next in memory, and
// every iteration waits at the same barriers.
Variables refilled_tiles(const Variant& variant, const NodePtr& loop);

}  // namespace autotune::rewriter
