// The host function's checks that arguments are aligned, and that pointers are apart.
#pragma once

#include <string>
#include <vector>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Conditions over the parameters, by their names in Definition. The variant gets the functions that they call.
std::vector<std::string> pointer_checks(Variant& variant);

}  // namespace autotune::rewriter
