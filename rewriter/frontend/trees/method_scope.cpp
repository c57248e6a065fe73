#include "rewriter/frontend/trees/method_scope.h"

namespace autotune::rewriter {
namespace {

bool is_public(const clang::NamedDecl& member) {
  return member.getAccess() == clang::AS_public || member.getAccess() == clang::AS_none;
}

// An enumerator of a plain enumeration counts as a member of what holds that.
bool is_in_class(const clang::NamedDecl& named) { return named.getDeclContext()->getRedeclContext()->isRecord(); }

class ClassUses : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  bool VisitCXXThisExpr(const clang::CXXThisExpr*) override {
    ++mentions_of_this;
    return true;
  }

  bool VisitDeclRefExpr(const clang::DeclRefExpr* reference) override {
    const clang::ValueDecl& named = *reference->getDecl();
    // An operator's call has no name to look up.
    const bool is_operator = named.getDeclName().getNameKind() == clang::DeclarationName::CXXOperatorName;
    return is_operator ? is_public(named) : !is_in_class(named) && !is_in_class(*reference->getFoundDecl());
  }

  bool VisitMemberExpr(const clang::MemberExpr* member) override {
    return is_public(*member->getMemberDecl()) && member->getFoundDecl().getAccess() == clang::AS_public &&
           !member->hasQualifier() && !member->hasExplicitTemplateArgs();
  }

  bool VisitCXXConstructExpr(const clang::CXXConstructExpr* made) override {
    return is_public(*made->getConstructor());
  }

  bool VisitTypeLoc(clang::TypeLoc written) override {
    const clang::NamedDecl* named = nullptr;
    if (const auto alias = written.getAs<clang::TypedefTypeLoc>()) named = alias.getDecl();
    if (const auto tag = written.getAs<clang::TagTypeLoc>()) named = tag.getDecl();
    if (const auto instance = written.getAs<clang::TemplateSpecializationTypeLoc>())
      named = instance.getTypePtr()->getTemplateName().getAsTemplateDecl();
    return !written.getAs<clang::UsingTypeLoc>() && (!named || !is_in_class(*named));
  }

  bool VisitLambdaExpr(const clang::LambdaExpr*) override { return false; }
  bool VisitPredefinedExpr(const clang::PredefinedExpr*) override { return false; }

  int mentions_of_this = 0;
};

}  // namespace

bool can_leave_class(const clang::CXXMethodDecl& method, const NodePtr& body, const Variable& self) {
  const clang::CXXRecordDecl& record = *method.getParent();
  // A base class's name and friends could be found without a qualifier.
  if (method.isVirtual() || method.getTemplateInstantiationPattern() || record.getNumBases() > 0 || record.isUnion() ||
      record.hasFriends() || llvm::isa<clang::ClassTemplateSpecializationDecl>(record))
    return false;
  ClassUses uses;
  if (!uses.TraverseTypeLoc(method.getTypeSourceInfo()->getTypeLoc()) || !uses.TraverseStmt(method.getBody()))
    return false;
  const auto is_measured = [&](const Node& node) {
    return node.is(Kind::kUnevaluated) && !node.children.empty() && mention_of(node[0], self);
  };
  return !find_node(body, is_measured) &&
         count_nodes(body, [&](const Node& node) { return node.variable.get() == &self; }) == uses.mentions_of_this;
}

}  // namespace autotune::rewriter
