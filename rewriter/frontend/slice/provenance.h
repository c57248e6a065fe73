// What a diff records of the code that it came from.
#pragma once

#include "rewriter/frontend/slice/reach.h"
#include "rewriter/tree/assumptions.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

Provenance describe_provenance(const Unit& unit, const SourceOptions& options, const Reach& reach, const Span& kernel,
                               const Assumptions& assumptions);

}  // namespace autotune::rewriter
