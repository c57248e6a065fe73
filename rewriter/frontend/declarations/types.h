// From Clang's types to the tree's.
#pragma once

#include <functional>
#include <string>

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/tree/type.h"

namespace autotune::rewriter {

// Prints names that code may use: no "(anonymous namespace)".
clang::PrintingPolicy printing_policy(const clang::ASTContext& context);
std::string full_name(const clang::ASTContext& context, clang::QualType type);
// With its scopes and all template arguments, at any depth.
std::string full_name(const clang::NamedDecl& declaration);

// A reference becomes a pointer.
TypePtr convert_type(const Unit& unit, clang::QualType type);

// Keeps the words of `written`. Where that text lies outside the function, only a macro's name is sure to mean the
// same inside it. `reworded`, if given, changes each piece of that text.
TypePtr convert_written_type(const Unit& unit, clang::QualType type, const clang::TypeSourceInfo* written,
                             bool in_function, const std::function<std::string(std::string)>& reworded = {});

}  // namespace autotune::rewriter
