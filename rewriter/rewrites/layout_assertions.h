// The static_asserts that hold a layout to the sizes that it relies on, which a macro may change in another build.
#pragma once

#include <string>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// `tile[0][0]`, with that many subscripts, for a sizeof.
std::string first_part(const Variable& array, int subscripts);

NodePtr layout_assertion(const std::string& condition, const std::string& array_name);
bool is_layout_assertion(const Node& node);
// The body with it after the array's declaration, or first.
NodePtr with_assertion(const NodePtr& body, const Variable& array, const NodePtr& assertion);

// An assertion measures parts of the array by its name and subscripts. These keep its meaning where the subscripts are
// about to mean other parts of `whole`, and where the name is about to stand for copies in more leading dimensions.
NodePtr with_measures_by_type(const NodePtr& assertion, const Variable& array, const Type& whole);
NodePtr with_measures_of_one_copy(const NodePtr& assertion, const Variable& array, std::size_t dimensions);

}  // namespace autotune::rewriter
