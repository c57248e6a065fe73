#include "rewriter/frontend/trees/rival_names.h"

#include <algorithm>
#include <set>
#include <vector>

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/declarations/mentions.h"

namespace autotune::rewriter {
namespace {

// Those in the kernel and in the user's functions that it reaches, any of which may be written out around another.
class LocalDirectives : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  LocalDirectives(const Unit& unit, const clang::FunctionDecl& kernel) : unit_(unit), pending_{&kernel} {}

  std::vector<const clang::UsingDirectiveDecl*> find() && {
    while (!pending_.empty()) {
      const clang::FunctionDecl* function = pending_.back();
      pending_.pop_back();
      TraverseStmt(function->getBody());
    }
    return std::move(found_);
  }

  bool VisitUsingDirectiveDecl(const clang::UsingDirectiveDecl* directive) override {
    found_.push_back(directive);
    return true;
  }

  bool VisitCallExpr(const clang::CallExpr* call) override {
    const clang::FunctionDecl* callee = call->getDirectCallee() ? call->getDirectCallee()->getDefinition() : nullptr;
    if (callee && unit_.is_users(callee->getLocation()) && seen_.insert(callee).second) pending_.push_back(callee);
    return true;
  }

 private:
  const Unit& unit_;
  std::vector<const clang::FunctionDecl*> pending_;
  std::set<const clang::FunctionDecl*> seen_;
  std::vector<const clang::UsingDirectiveDecl*> found_;
};

using Scopes = std::set<const clang::DeclContext*>;

// The scope, and those that its directives before `place` lead to.
void add_scope(const Unit& unit, const clang::DeclContext& scope, clang::SourceLocation place, Scopes& scopes) {
  const clang::DeclContext* whole = scope.getRedeclContext()->getPrimaryContext();
  if (!scopes.insert(whole).second || !whole->isFileContext()) return;
  for (const clang::UsingDirectiveDecl* directive : whole->using_directives()) {
    if (directive->getLocation().isInvalid() ||
        unit.sources().isBeforeInTranslationUnit(directive->getLocation(), place))
      add_scope(unit, *directive->getNominatedNamespace(), place, scopes);
  }
}

Scopes scopes_around(const Unit& unit, const clang::FunctionDecl& kernel, clang::SourceLocation place) {
  Scopes scopes;
  for (const clang::DeclContext* scope = kernel.getDeclContext(); scope; scope = scope->getParent())
    add_scope(unit, *scope, place, scopes);
  return scopes;
}

}  // namespace

bool meets_rival_names(const Unit& unit, const clang::FunctionDecl& definition, const clang::FunctionDecl& kernel) {
  const clang::SourceLocation end = as_written(definition).getEndLoc();
  const Scopes before = scopes_around(unit, kernel, end);
  Scopes now = scopes_around(unit, kernel, kernel.getLocation());
  for (const clang::UsingDirectiveDecl* directive : LocalDirectives(unit, kernel).find())
    add_scope(unit, *directive->getNominatedNamespace(), kernel.getLocation(), now);

  Mentions mentions;
  mentions.TraverseStmt(definition.getBody());
  for (const clang::DeclRefExpr* reference : mentions.references) {
    const clang::ValueDecl& named = *reference->getDecl();
    for (const clang::DeclContext* scope : now) {
      const bool is_new = !before.contains(scope) && !reference->hasQualifier() && !named.getParentFunctionOrMethod() &&
                          !scope->Equals(reference->getFoundDecl()->getDeclContext()->getRedeclContext());
      const auto is_rival = [&](const clang::NamedDecl* rival) {
        const clang::SourceLocation place = rival->getCanonicalDecl()->getLocation();
        return is_new || (place.isValid() && unit.sources().isBeforeInTranslationUnit(end, place) &&
                          unit.sources().isBeforeInTranslationUnit(place, kernel.getLocation()));
      };
      const auto rivals = scope->lookup(named.getDeclName());
      if (std::any_of(rivals.begin(), rivals.end(), is_rival)) return true;
    }
  }
  return false;
}

}  // namespace autotune::rewriter
