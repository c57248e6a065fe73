#include "rewriter/frontend/sites/overloads.h"

#include <llvm/Support/SaveAndRestore.h>

#include <set>

namespace autotune::rewriter {
namespace {

// Its traversal fails at whatever may have another type in another build: a macro, a typedef of the user's, a template
// parameter, or a declaration under an #if.
class FixedTypes : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  FixedTypes(const Unit& unit, const Conditionals& conditionals, clang::SourceLocation launch)
      : unit_(unit), conditionals_(conditionals), launch_(launch) {}

  bool VisitStmt(const clang::Stmt* it) override { return !is_users_macro(it->getBeginLoc()); }
  bool VisitDeclRefExpr(const clang::DeclRefExpr* it) override { return is_fixed(*it->getDecl()); }
  bool VisitMemberExpr(const clang::MemberExpr* it) override { return is_fixed(*it->getMemberDecl()); }
  bool VisitTypeLoc(clang::TypeLoc it) override {
    if (const auto alias = it.getAs<clang::TypedefTypeLoc>()) return !unit_.is_users(alias.getDecl()->getLocation());
    return !is_users_macro(it.getBeginLoc()) &&
           (are_arguments_seen_ || !llvm::isa<clang::SubstTemplateTypeParmType>(it.getTypePtr()));
  }

 private:
  bool is_users_macro(clang::SourceLocation location) const {
    const clang::SourceLocation spelling = unit_.sources().getSpellingLoc(location);
    return location.isMacroID() && (unit_.is_users(spelling) || unit_.sources().isWrittenInCommandLineFile(spelling));
  }

  bool is_fixed(const clang::ValueDecl& named) {
    const auto* declarator = llvm::dyn_cast<clang::DeclaratorDecl>(&named);
    if (!unit_.is_users(named.getLocation()) || !seen_.insert(&named).second) return true;
    if (!conditionals_.is_compiled_with(named.getLocation(), launch_)) return false;
    if (declarator == nullptr || declarator->getTypeSourceInfo() == nullptr) return true;
    const clang::TypeLoc type = declarator->getTypeSourceInfo()->getTypeLoc();
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(declarator);
    // A function's or a member's template arguments follow from the expression that names it.
    const llvm::SaveAndRestore outer(are_arguments_seen_, variable == nullptr);
    if (!type.getType()->getContainedDeducedType()) return TraverseTypeLoc(type);
    return variable && variable->getInit() && TraverseStmt(variable->getInit());
  }

  const Unit& unit_;
  const Conditionals& conditionals_;
  clang::SourceLocation launch_;
  std::set<const clang::Decl*> seen_;
  bool are_arguments_seen_ = false;
};

}  // namespace

bool has_fixed_types(const Unit& unit, const Conditionals& conditionals, const clang::CUDAKernelCallExpr& launch) {
  FixedTypes types(unit, conditionals, launch.getBeginLoc());
  return llvm::all_of(launch.arguments(), [&](const clang::Expr* argument) {
    return !argument->isTypeDependent() && types.TraverseStmt(argument);
  });
}

bool may_choose_another_overload(const Unit& unit, const Conditionals& conditionals,
                                 const clang::CUDAKernelCallExpr& launch) {
  const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(launch.getCallee()->IgnoreImplicit());
  return name != nullptr && name->hadMultipleCandidates() && !has_fixed_types(unit, conditionals, launch);
}

}  // namespace autotune::rewriter
