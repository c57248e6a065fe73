// What specialize tells those who propose it.
#pragma once

#include <cstdint>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// It asks the compiler to unroll the loops that then have at most this many iterations.
inline constexpr std::int64_t kMostUnrolledTrips = 32;

// Whether a step can name the field.
bool can_specialize(const ScalarField& field);
// Whether the step would apply to it, as far as the parameter goes.
bool can_fix(const Variant& variant, std::size_t position, const ScalarField& field);

}  // namespace autotune::rewriter
