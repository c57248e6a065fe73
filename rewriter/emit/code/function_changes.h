// One change, made wherever it applies: in the kernel, and in copies of the device functions that it calls.
#pragma once

#include <functional>
#include <string>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// `change` gets each function once, with the body that the variant has for it, and gives the new body. The nodes of
// that body are the ones that an analysis of the variant saw. A function that changes, or calls one that does, is
// copied as NAME_suffix, unless it is a copy already or the lambda that the kernel is given (lambda_copy.h).
void change_functions(Variant& variant, const std::string& suffix,
                      const std::function<NodePtr(const Function& function, const NodePtr& body)>& change);

}  // namespace autotune::rewriter
