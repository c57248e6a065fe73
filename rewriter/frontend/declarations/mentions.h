// The names that a piece of code uses, and the variables that it declares.
#pragma once

#include <vector>

#include "rewriter/frontend/parse/clang.h"

namespace autotune::rewriter {

class Mentions : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  bool VisitDeclRefExpr(const clang::DeclRefExpr* reference) override {
    references.push_back(reference);
    return true;
  }
  bool VisitVarDecl(const clang::VarDecl* declaration) override {
    declarations.push_back(declaration);
    return true;
  }

  std::vector<const clang::DeclRefExpr*> references;
  std::vector<const clang::VarDecl*> declarations;
};

}  // namespace autotune::rewriter
