// The named constants that some code mentions, and the expressions in it whose values may rest on more of them.
#pragma once

#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// Null unless it is a named constant with a value of its own.
const clang::Expr* value_of_constant(const clang::ValueDecl& declaration);

class NamedConstants : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  bool VisitDeclRefExpr(const clang::DeclRefExpr* it) override;
  bool VisitMemberExpr(const clang::MemberExpr* it) override;
  bool VisitCXXConstructExpr(const clang::CXXConstructExpr* it) override;
  bool VisitArrayTypeLoc(clang::ArrayTypeLoc it) override { return require(it.getSizeExpr()); }
  bool VisitIfStmt(const clang::IfStmt* it) override { return require(it->isConstexpr() ? it->getCond() : nullptr); }
  bool TraverseTemplateArgumentLoc(const clang::TemplateArgumentLoc& it) override;

  std::vector<const clang::ValueDecl*> named;
  std::vector<const clang::Stmt*> required;   // to be constant by the language
  std::vector<const clang::Stmt*> evaluated;  // elsewhere: the bodies of functions, and the values of members

 private:
  bool call(const clang::FunctionDecl* function);
  bool require(const clang::Expr* expression);
};

}  // namespace autotune::rewriter
