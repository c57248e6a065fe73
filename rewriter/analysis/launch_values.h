// The integers in a kernel that the host can compute from its arguments.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/analysis/steady.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The offset of `radius` or `settings.radius` in the parameter.
std::optional<std::int64_t> offset_in(const Node& object, const Variable& parameter);

const ScalarField& field_of(const ParsedKernel& kernel, const LaunchRule::Value& value);

// Whether the field can be a factor of a LaunchRule::Product.
bool can_be_factor(const ScalarField& field);

// `h * w`, or a variable that was set to that. It has this value wherever the product is in range. Nothing unless it
// has an argument in it.
std::optional<LaunchRule::Product> as_product(const ParsedKernel& kernel, const SteadyVariables& steady,
                                              const NodePtr& expression);

// The bytes between two planes of one array, as between `x[i]` and `x[3 * n + i]`. The accesses do not overlap where
// that product is in range, even if their indices wrap around. Nothing if they are not known to be so far apart.
std::optional<LaunchRule::Product> distance_between(const ParsedKernel& kernel, const Access& one, const Access& other);

// Makes the rule check that the product is in range.
void require_in_range(LaunchRule& rule, const LaunchRule::Product& product);

}  // namespace autotune::rewriter
