// From a variant's tree to edits of the kernel's text. Nodes that no step touched keep their bytes.
#pragma once

#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Refuses a change to text that lies in a macro's body.
std::vector<Edit> print_body(const Variant& variant);

}  // namespace autotune::rewriter
