// Changes to the lambda that host code hands to the kernel (GivenLambda in tree/surroundings.h). Its calls keep their
// text, and get a changed function in the tree. The tuned kernel is then given a struct in the lambda's place.
#pragma once

#include <memory>
#include <string>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

bool is_given_lambda(const ParsedKernel& kernel, const Function& function);

// The call's function is that lambda, and gets a body derived from its own. Refuses if no struct can stand for it.
std::shared_ptr<const Function> copy_lambda(const Variant& variant, const Node& call, const NodePtr& body);
NodePtr with_lambda(const NodePtr& call, const std::shared_ptr<const Function>& copy);

bool changes_lambda(const Variant& variant);
// With the braces, and with the margins that the lambda has in its file.
std::string changed_lambda_body(const Variant& variant);

}  // namespace autotune::rewriter
