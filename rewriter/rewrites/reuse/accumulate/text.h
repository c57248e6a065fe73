// The code for a loop whose accumulators are in registers, with its checks and its fallback.
#pragma once

#include <string>

#include "rewriter/rewrites/reuse/accumulate/plan.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Takes the place of the subject's loop and its pragma.
NodePtr accumulated(Variant& variant, const AccumulateSubject& subject, const std::string& pragma);

}  // namespace autotune::rewriter
