// A __constant__ table's copy in shared memory. See constant.cpp.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

void move_to_shared(Variant& variant, const ConstantTable& table);

}  // namespace autotune::rewriter
