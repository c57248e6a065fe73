// Overloads and specialisations that lose in this build. With another typedef or macro in their heads, they may win.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// Those of the user's that are declared before the kernel ends. A package's are trusted, as the toolkit's are.
class Rivals {
 public:
  Rivals(const Unit& unit, const clang::FunctionDecl& kernel);

  // For a function, its namesakes that device code can call. For a template, its written specialisations.
  std::vector<const clang::Decl*> of(const clang::Decl& chosen) const;

 private:
  std::multimap<std::string, const clang::FunctionDecl*> functions_;
  std::multimap<const clang::Decl*, const clang::Decl*> specializations_;  // by their template's first declaration
};

// As `<real, 4>`. Null for a declaration that is no specialisation, or has its arguments deduced.
const clang::ASTTemplateArgumentListInfo* specialized_arguments(const clang::Decl& declaration);

}  // namespace autotune::rewriter
