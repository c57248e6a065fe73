// Writes out the functions through which a loop gathers a result, as in `sum = add_pull(sum, own, other)`.
#pragma once

#include <set>
#include <string>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// kLong leaves operators and functions of one statement, which hide too little work to matter. kAll also gives
// each operand of a comma a statement of its own.
enum class Gatherers { kLong, kAll };

// Gives the loops of those names, which are then in the variant's own body. Refuses.
std::set<NodePtr> loops_without_gatherers(Variant& variant, const std::set<std::string>& names, Gatherers which);

}  // namespace autotune::rewriter
