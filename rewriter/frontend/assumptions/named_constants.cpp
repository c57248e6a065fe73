#include "rewriter/frontend/assumptions/named_constants.h"

namespace autotune::rewriter {

using llvm::dyn_cast;

const clang::Expr* value_of_constant(const clang::ValueDecl& declaration) {
  if (const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(&declaration)) return enumerator->getInitExpr();
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  const bool is_constant =
      variable && !llvm::isa<clang::ParmVarDecl>(variable) && variable->getType().isConstQualified();
  return is_constant ? variable->getAnyInitializer() : nullptr;
}

bool NamedConstants::VisitDeclRefExpr(const clang::DeclRefExpr* it) {
  if (value_of_constant(*it->getDecl()) && !llvm::is_contained(named, it->getDecl())) named.push_back(it->getDecl());
  return call(it->getDecl()->getAsFunction());
}

bool NamedConstants::VisitMemberExpr(const clang::MemberExpr* it) {
  if (const auto* field = dyn_cast<clang::FieldDecl>(it->getMemberDecl()); field && field->getInClassInitializer())
    evaluated.push_back(field->getInClassInitializer());
  return call(it->getMemberDecl()->getAsFunction());
}

bool NamedConstants::VisitCXXConstructExpr(const clang::CXXConstructExpr* it) {
  for (const clang::CXXCtorInitializer* each : it->getConstructor()->inits()) evaluated.push_back(each->getInit());
  return call(it->getConstructor());
}

bool NamedConstants::TraverseTemplateArgumentLoc(const clang::TemplateArgumentLoc& it) {
  if (it.getArgument().getKind() == clang::TemplateArgument::Expression) require(it.getSourceExpression());
  return clang::ConstDynamicRecursiveASTVisitor::TraverseTemplateArgumentLoc(it);
}

bool NamedConstants::call(const clang::FunctionDecl* function) {
  if (function && function->getBody()) evaluated.push_back(function->getBody());
  return true;
}

bool NamedConstants::require(const clang::Expr* expression) {
  if (expression) required.push_back(expression);
  return true;
}

}  // namespace autotune::rewriter
