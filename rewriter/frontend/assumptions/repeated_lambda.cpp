#include "rewriter/frontend/assumptions/repeated_lambda.h"

#include <algorithm>

#include "rewriter/frontend/declarations/closures.h"
#include "rewriter/frontend/parse/macro_log.h"

namespace autotune::rewriter {
namespace {

// Its traversal fails at a name that the macro may declare, and that is neither a variable nor a typedef.
class OuterNames : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  OuterNames(const Unit& unit, const clang::CXXRecordDecl& closure) : sources_(unit.sources()), closure_(closure) {}

  bool VisitDeclRefExpr(const clang::DeclRefExpr* it) override { return add(*it->getFoundDecl()); }
  bool VisitTypedefTypeLoc(clang::TypedefTypeLoc it) override { return add(*it.getDecl()); }
  bool VisitUsingTypeLoc(clang::UsingTypeLoc it) override { return add(*it.getDecl()); }
  bool VisitTagTypeLoc(clang::TagTypeLoc it) override { return add(*it.getDecl()); }

  std::vector<const clang::NamedDecl*> names;

 private:
  bool add(const clang::NamedDecl& named) {
    const bool is_from_this_use =
        sources_.getExpansionLoc(named.getLocation()) == sources_.getExpansionLoc(closure_.getLocation());
    if (!is_from_this_use || closure_.Encloses(named.getDeclContext()) || llvm::is_contained(names, &named))
      return true;
    names.push_back(&named);
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(&named);
    return named.getDeclContext()->isFunctionOrMethod() &&
           (variable ? !variable->isInitCapture() : llvm::isa<clang::TypedefNameDecl>(named));
  }

  const clang::SourceManager& sources_;
  const clang::CXXRecordDecl& closure_;
};

}  // namespace

std::optional<std::vector<const clang::NamedDecl*>> names_that_tell_apart(const Unit& unit,
                                                                          const clang::CXXRecordDecl& closure) {
  const clang::SourceManager& sources = unit.sources();
  const auto& tokens = unit.macros().tokens_of(sources.getExpansionLoc(closure.getLocation()));
  const auto opens_it = [&](const clang::Token& token) {
    return sources.getSpellingLoc(token.getLocation()) == sources.getSpellingLoc(closure.getLocation());
  };
  if (std::ranges::count_if(tokens, opens_it) < 2) return std::vector<const clang::NamedDecl*>();

  OuterNames outer(unit, closure);
  const clang::FunctionDecl& call = *closure.getLambdaCallOperator();
  const bool is_known = !closure.isGenericLambda() && owner_of(closure)->getEndLoc().isFileID() &&
                        std::ranges::count(tokens, clang::tok::kw_namespace, &clang::Token::getKind) == 0 &&
                        outer.TraverseTypeLoc(call.getTypeSourceInfo()->getTypeLoc()) &&
                        outer.TraverseStmt(call.getBody());
  return is_known ? std::optional(outer.names) : std::nullopt;
}

}  // namespace autotune::rewriter
