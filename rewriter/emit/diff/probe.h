// A variant that records which sides of its own checks it takes. It is never timed, and never becomes a diff.
#pragma once

#include <string>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The slice, with the variable kProbeVariable. Empty for a variant that checks nothing.
std::string print_probe(Variant variant);

}  // namespace autotune::rewriter
