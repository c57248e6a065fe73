#include "rewriter/frontend/sites/rebinding.h"

#include <algorithm>
#include <functional>

#include "rewriter/frontend/sites/overloads.h"
#include "rewriter/installed_package.h"

namespace autotune::rewriter {
namespace {

using Branch = Conditionals::Branch;
using Tokens = std::vector<Unit::Token>;

bool has_word(const Tokens& tokens, std::string_view word) {
  return std::ranges::any_of(tokens, [&](const Unit::Token& token) { return token.span.text() == word; });
}

class Launch {
 public:
  Launch(const Unit& unit, const Conditionals& conditionals, const clang::CUDAKernelCallExpr& launch,
         clang::SourceLocation name, const clang::FunctionDecl& kernel)
      : unit_(unit),
        conditionals_(conditionals),
        launch_(launch),
        name_(name),
        kernel_(kernel),
        word_(kernel.getNameAsString()) {}

  bool may_be_renamed() const { return !conditionals_.changes_of(word_).empty(); }

  // As `#ifdef PREBUILT`, with a prototype on one side and the definition on the other.
  bool may_lack_definition() const {
    if (!kernel_.doesThisDeclarationHaveABody() || conditionals_.is_compiled_with(kernel_.getLocation(), name_) ||
        !conditionals_.is_compiled_with(name_, kernel_.getLocation()))
      return false;
    const auto stays = [&](const clang::Decl* each) {
      return conditionals_.is_compiled_with(each->getLocation(), name_);
    };
    return llvm::any_of(kernel_.redecls(), stays) || any_other_branch([&](const Branch& branch, const Tokens& text) {
             return !branch.is_compiled && has_word(text, word_) && has_word(text, "__global__");
           });
  }

  bool may_find_namesake() const {
    std::vector<const clang::DeclContext*> scopes;
    for (const clang::Decl* each : unit_.declarations()) {
      const clang::FunctionDecl* function = each->getAsFunction();
      if (function && function->hasAttr<clang::CUDAGlobalAttr>() && function->getNameAsString() == word_ &&
          !function->getEnclosingNamespaceContext()->Equals(kernel_.getEnclosingNamespaceContext()))
        scopes.push_back(function->getEnclosingNamespaceContext());
    }
    if (scopes.empty()) return false;
    const auto declares_type = [](const clang::DeclContext* scope) {
      return llvm::any_of(scope->decls(), llvm::IsaPred<clang::TagDecl, clang::ClassTemplateDecl>);
    };
    // An argument's type brings the functions of its namespace along.
    const bool may_follow_argument =
        !qualifier() && llvm::any_of(scopes, declares_type) && !has_fixed_types(unit_, conditionals_, launch_);
    return may_follow_argument || has_loose_qualifier() ||
           any_other_branch([&](const Branch&, const Tokens& text) { return imports(text); });
  }

  bool may_be_on_device() const {
    if (!unit_.sources().isMacroBodyExpansion(name_)) return false;
    const std::string_view macro =
        clang::Lexer::getImmediateMacroName(name_, unit_.sources(), unit_.context().getLangOpts());
    return any_other_branch([&](const Branch& branch, const Tokens& text) {
      return !branch.is_compiled && has_word(text, macro) &&
             (has_word(text, "__global__") || has_word(text, "__device__") ||
              has_word(branch.directive.words, "__CUDACC_RDC__"));
    });
  }

 private:
  // Of the user's branches that some build which has the launch may compile, and another not.
  bool any_other_branch(const std::function<bool(const Branch&, const Tokens&)>& matches) const {
    std::set<const Conditionals::Group*> around;
    for (const Branch* branch = conditionals_.branch_at(name_); branch; branch = branch->group->parent)
      around.insert(branch->group);
    return std::ranges::any_of(conditionals_.groups(), [&](const Conditionals::Group& group) {
      return !group.is_include_guard && !around.contains(&group) &&
             std::ranges::any_of(group.branches, [&](const Branch& branch) {
               return !is_of_other_package(branch.text.file->path, unit_.main_file().path) &&
                      matches(branch, unit_.tokens(branch.text));
             });
    });
  }

  // A namespace's names or the kernel's, or an alias for a namespace.
  bool imports(const Tokens& text) const {
    for (std::size_t at = 2; at < text.size(); ++at) {
      const std::string_view first = text[at - 2].span.text();
      const std::string_view second = text[at - 1].span.text();
      const std::string_view third = text[at].span.text();
      if ((first == "using" && second == "namespace" && third != "std") ||
          (first == "namespace" && third == "=" && qualifier()) || (first == "::" && second == word_ && third == ";"))
        return true;
    }
    return false;
  }

  clang::NestedNameSpecifierLoc qualifier() const {
    const clang::Expr* callee = launch_.getCallee()->IgnoreImplicit();
    const auto* resolved = llvm::dyn_cast<clang::DeclRefExpr>(callee);
    return resolved ? resolved->getQualifierLoc() : llvm::cast<clang::OverloadExpr>(callee)->getQualifierLoc();
  }

  // A macro writes it, or what an alias in it stands for.
  bool has_loose_qualifier() const {
    const auto is_other_macros = [&](clang::SourceLocation token) {
      return unit_.sources().isMacroBodyExpansion(token) &&
             unit_.sources().getFileID(token) != unit_.sources().getFileID(name_);
    };
    for (clang::NestedNameSpecifierLoc part = qualifier(); part; part = part.getAsNamespaceAndPrefix().Prefix) {
      const auto* alias = llvm::dyn_cast_or_null<clang::NamespaceAliasDecl>(part.getAsNamespaceAndPrefix().Namespace);
      if (is_other_macros(part.getLocalBeginLoc()) || (alias && alias->getTargetNameLoc().isMacroID())) return true;
    }
    return false;
  }

  const Unit& unit_;
  const Conditionals& conditionals_;
  const clang::CUDAKernelCallExpr& launch_;
  clang::SourceLocation name_;
  const clang::FunctionDecl& kernel_;
  std::string word_;
};

}  // namespace

bool may_be_rebound(const Unit& unit, const Conditionals& conditionals, const clang::CUDAKernelCallExpr& launch,
                    clang::SourceLocation name, const clang::FunctionDecl& kernel) {
  const Launch site(unit, conditionals, launch, name, kernel);
  return site.may_be_renamed() || site.may_lack_definition() || site.may_find_namesake() || site.may_be_on_device();
}

}  // namespace autotune::rewriter
