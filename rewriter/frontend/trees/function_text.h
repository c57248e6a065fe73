// What it takes to write a device function again at the kernel: as a copy, or in the place of a call.
#pragma once

#include <memory>
#include <optional>

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/parse/unit.h"
#include "rewriter/frontend/trees/function_body.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// Nothing unless it is a plain function or a method that is defined before the kernel, in its namespace. A method must
// also pass can_leave_class().
std::optional<Function::Text> copyable_text(const Unit& unit, const Conditionals& conditionals,
                                            const clang::FunctionDecl& definition, const clang::FunctionDecl& kernel);

// Null unless the call names its function plainly.
std::shared_ptr<const CallText> text_of_call(const Unit& unit, const FunctionBody& body, const clang::CallExpr& call);

}  // namespace autotune::rewriter
