// The text around the kernel, which a guarded diff needs.
#pragma once

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/parse/unit.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Without its launch sites.
Definition describe_definition(const Unit& unit, const SourceOptions& options, const Conditionals& conditionals,
                               const clang::FunctionDecl& kernel);

// The same for a kernel template that is only to be launched, and need not have a body.
Definition describe_template(const Unit& unit, const SourceOptions& options, const Conditionals& conditionals,
                             const clang::FunctionDecl& pattern);

// The function itself, or the template that it instantiates or specialises.
const clang::FunctionDecl& primary_of(const clang::FunctionDecl& function);

// For an instantiation, the template as the user wrote it.
const clang::FunctionDecl& as_written(const clang::FunctionDecl& kernel);

// A declaration's tokens, from `template` or `extern "C"` if it has them.
clang::SourceRange full_range(const clang::Decl& declaration);

// Where text may go before a declaration and its own comment.
Span lead_of(const Unit& unit, const clang::Decl& declaration);

}  // namespace autotune::rewriter
