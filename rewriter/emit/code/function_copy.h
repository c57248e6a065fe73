// Changes to a device function go into a copy of it, so that its other callers are not affected.
#pragma once

#include <memory>
#include <string>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// A copy of the call's function with a body derived from its own and, if one is given, a new first parameter, whose
// type may name a new template parameter. Its text goes before the kernel. Refuses a function that cannot be copied
// there.
std::shared_ptr<const Function> copy_function(Variant& variant, const Node& call, const std::string& suffix,
                                              const NodePtr& body, const VariablePtr& first_parameter,
                                              const std::string& template_parameter = {});

// The call's function is a copy already, and gets another body under the same name. All its calls must be redirected.
std::shared_ptr<const Function> revise_copy(Variant& variant, const Node& call, const NodePtr& body);

// Takes out the copies whose calls have all gone to later ones.
void drop_unused_copies(Variant& variant);

// A copy would have its own of each static or shared variable that the function declares.
void refuse_own_statics(const Function& function, const Variable& exception);

// The call, sent to the copy. `first_argument` may be null.
NodePtr redirected(const NodePtr& call, const std::shared_ptr<const Function>& copy, const NodePtr& first_argument);

}  // namespace autotune::rewriter
