// The text of variants.cuh, in format 1. runtime/include/cuda_autotune/format1.h is the other half of that format.
#pragma once

#include <vector>

#include "rewriter/tree/variant.h"
#include "rewriter/variants_header.h"

namespace autotune::rewriter {

// `finalists` are the request's, applied.
VariantsHeader print_variants_header(const ParsedKernel& kernel, const std::vector<Variant>& finalists,
                                     const VariantsRequest& request);

}  // namespace autotune::rewriter
