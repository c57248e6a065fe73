// Keeps a local array in a column of shared memory. See local_to_shared.cpp.
#pragma once

#include <cstdint>
#include <optional>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// For a fixed block, or for any.
std::int64_t columns_for(const std::optional<Dim3>& block);

// `body` is the function's, and declares the array alone and with no initial value.
NodePtr in_columns(Variant& variant, const Function& function, const NodePtr& body, const VariablePtr& array);

// With a merged thread's copies as the first dimensions.
TypePtr whole_type(const Variant& variant, const Node& declarator);

}  // namespace autotune::rewriter
