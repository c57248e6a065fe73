#pragma once

#include "rewriter/diagnosis.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// `launch` is the original kernel's.
Diagnosis diagnose(const Variant& variant, const ModelLaunch& launch);

}  // namespace autotune::rewriter
