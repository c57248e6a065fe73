#include "rewriter/frontend/reach.h"

#include <algorithm>

#include "rewriter/frontend/definition.h"
#include "rewriter/frontend/dialect.h"
#include "rewriter/frontend/nesting.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

// The declaration's text with its semicolon, which may come after attributes and further declarators.
Span text_of(const Unit& unit, const clang::Decl& declaration) {
  const clang::SourceRange range = full_range(declaration);
  Span span = unit.expansion_span(range);
  const clang::FunctionDecl* function = declaration.getAsFunction();
  if (!span || (function && function->doesThisDeclarationHaveABody() && !function->isExplicitlyDefaulted()))
    return span;
  Unit::Token next = unit.token_after(span);
  const bool macro_ends_it =
      range.getEnd().isMacroID() && next.kind != clang::tok::semi && next.kind != clang::tok::comma;
  if (macro_ends_it || llvm::isa<clang::EmptyDecl>(declaration)) return span;
  while (next.kind != clang::tok::semi && next.kind != clang::tok::eof) next = unit.token_after(next.span);
  span.end = next.span.end;
  return span;
}

// A variant may have other parameters than a kernel's prototype. But `void lib::Kernel() {}` needs one, and keeps its
// own.
bool is_needless_prototype(const clang::FunctionDecl& kernel) {
  return !kernel.doesThisDeclarationHaveABody() && !(kernel.getDefinition() && kernel.getDefinition()->getQualifier());
}

class Follower : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  Follower(const Unit& unit, Follow follow) : unit_(unit), only_what_runs_(follow == Follow::kWhatRuns) {
    ShouldVisitImplicitCode = true;
    for (const clang::Decl* declaration : unit.declarations()) {
      const Span span = text_of(unit, *declaration);
      if (!span) continue;
      if (groups_.empty() || groups_.back().span.file != span.file || groups_.back().span.end <= span.begin ||
          span.end <= groups_.back().span.begin)
        groups_.push_back({span});
      Group& group = groups_.back();
      group.span = {span.file, std::min(group.span.begin, span.begin), std::max(group.span.end, span.end)};
      group.members.push_back(declaration);
    }
  }

  Reach follow(const clang::FunctionDecl& kernel) {
    need(&kernel);
    drain();
    // One using-directive can make the namespace that holds it worth another.
    for (std::size_t known = 0; std::exchange(known, needed_.size()) < needed_.size();) {
      for (const Group& group : groups_)
        for (const clang::Decl* each : group.members)
          if (imports_needed_name(*each)) need(each);
      drain();
    }
    for (const Group& group : groups_) {
      if (!group.needed) continue;
      reach_.declarations.push_back(group.members.front());
      reach_.spans.push_back(group.span);
      reach_.declarators.insert(reach_.declarators.end(), group.members.begin(), group.members.end());
    }
    return reach_;
  }

  bool TraverseDecl(const clang::Decl* it) override {
    const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(it);
    if (only_what_runs_ && method && !method->hasAttr<clang::CUDADeviceAttr>() &&
        !method->hasAttr<clang::CUDAGlobalAttr>())
      return true;
    return clang::ConstDynamicRecursiveASTVisitor::TraverseDecl(it);
  }

  bool VisitDeclRefExpr(const clang::DeclRefExpr* it) override { return need(it->getDecl()); }
  bool VisitMemberExpr(const clang::MemberExpr* it) override { return need(it->getMemberDecl()); }
  bool VisitCXXConstructExpr(const clang::CXXConstructExpr* it) override { return need(it->getConstructor()); }
  bool VisitConceptReference(const clang::ConceptReference* it) override { return need(it->getNamedConcept()); }
  bool VisitTypedefType(const clang::TypedefType* it) override { return need(it->getDecl()); }
  bool VisitUsingType(const clang::UsingType* it) override { return need(it->getDecl()->getTargetDecl()); }
  bool VisitTagType(const clang::TagType* it) override { return need(it->getDecl()); }
  bool VisitOverloadExpr(const clang::OverloadExpr* it) override {
    if (only_what_runs_ && it->getName().getCXXOverloadedOperator() != clang::OO_None) return true;
    for (const clang::NamedDecl* candidate : it->decls()) need(candidate->getUnderlyingDecl());
    return true;
  }
  bool TraverseTemplateName(clang::TemplateName name) override { return need(name.getAsTemplateDecl()); }
  bool VisitTemplateSpecializationType(const clang::TemplateSpecializationType* it) override {
    need(it->getTemplateName().getAsTemplateDecl());
    return need(it->getAsTagDecl());
  }
  bool VisitFunctionDecl(const clang::FunctionDecl* it) override {
    if (it->doesThisDeclarationHaveABody()) require_shallow(unit_, it->getBody());
    return true;
  }
  bool VisitVarDecl(const clang::VarDecl* it) override {
    if (it->isFileVarDecl()) require_shallow(unit_, it->getInit());
    reach_.has_dynamic_shared |= it->hasAttr<clang::CUDASharedAttr>() && it->hasExternalStorage();
    const bool is_symbol =
        !is_shared(*it) && it->hasGlobalStorage() && !it->getType().isConstant(unit_.context()) && !it->isTemplated() &&
        (it->isStaticLocal() || it->hasAttr<clang::CUDADeviceAttr>() || it->hasAttr<clang::CUDAConstantAttr>());
    if (is_symbol && !llvm::is_contained(reach_.symbols, it->getMostRecentDecl()))
      reach_.symbols.push_back(it->getMostRecentDecl());
    const auto* constant = it->getAttr<clang::CUDAConstantAttr>();
    if (constant && !constant->isImplicit() && !it->isTemplated() &&
        !llvm::is_contained(reach_.constants, it->getCanonicalDecl()))
      reach_.constants.push_back(it->getCanonicalDecl());
    return true;
  }

 private:
  struct Group {
    Span span;
    std::vector<const clang::Decl*> members;
    bool needed = false;
  };

  bool need(const clang::Decl* declaration) {
    if (!declaration || !needed_.insert(declaration->getCanonicalDecl()).second) return true;
    for (const clang::DeclContext* scope = declaration->getDeclContext(); scope; scope = scope->getParent())
      if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope)) needed_.insert(space->getCanonicalDecl());

    for (const clang::Decl* each : declaration->redecls()) {
      if (!unit_.is_users(each->getLocation())) {
        reach_.system_headers.insert(unit_.sources().getFileID(unit_.sources().getFileLoc(each->getLocation())));
        continue;
      }
      const clang::FunctionDecl* function = each->getAsFunction();
      const bool is_kernel = function && function->hasAttr<clang::CUDAGlobalAttr>();
      if (is_kernel && is_needless_prototype(*function)) continue;
      pending_.push_back(each);
      // An instantiation and its parameters may have the place of a prototype.
      if ((is_kernel && function->isTemplateInstantiation()) || llvm::isa<clang::ParmVarDecl>(each)) continue;
      const Span name = unit_.expansion_span(each->getLocation());
      for (Group& group : groups_)
        if (group.span.contains(name)) need(group);
    }
    need_template_of(*declaration);
    return true;
  }

  void need_template_of(const clang::Decl& declaration) {
    if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
      need(function->getPrimaryTemplate());
      need(function->getTemplateInstantiationPattern());
      if (const auto* arguments = function->getTemplateSpecializationArgs())
        TraverseTemplateArguments(arguments->asArray());
    }
    if (const auto* record = dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration)) {
      need(record->getSpecializedTemplate());
      need(record->getTemplateInstantiationPattern());
    }
    if (const auto* variable = dyn_cast<clang::VarTemplateSpecializationDecl>(&declaration))
      need(variable->getSpecializedTemplate());
  }

  void need(Group& group) {
    if (std::exchange(group.needed, true)) return;
    pending_.insert(pending_.end(), group.members.begin(), group.members.end());
  }

  bool imports_needed_name(const clang::Decl& declaration) const {
    const auto is_needed = [&](const clang::Decl* target) { return needed_.contains(target->getCanonicalDecl()); };
    if (const auto* it = dyn_cast<clang::UsingDirectiveDecl>(&declaration))
      return is_needed(it->getNominatedNamespace());
    if (const auto* it = dyn_cast<clang::NamespaceAliasDecl>(&declaration)) return is_needed(it->getNamespace());
    const auto* it = dyn_cast<clang::UsingDecl>(&declaration);
    return it && llvm::any_of(it->shadows(), [&](const auto* shadow) { return is_needed(shadow->getTargetDecl()); });
  }

  void drain() {
    // Without this the visitor skips the body of an instantiation that it is given.
    ShouldVisitTemplateInstantiations = true;
    while (!pending_.empty()) {
      const clang::Decl* next = pending_.back();
      pending_.pop_back();
      // A template's other instantiations are not needed.
      const auto* pattern = dyn_cast<clang::TemplateDecl>(next);
      if (pattern && pattern->getTemplatedDecl()) {
        for (const clang::NamedDecl* parameter : *pattern->getTemplateParameters()) TraverseDecl(parameter);
        next = pattern->getTemplatedDecl();
      }
      if (traversed_.insert(next).second) TraverseDecl(next);
    }
  }

  const Unit& unit_;
  bool only_what_runs_;
  std::vector<Group> groups_;
  std::set<const clang::Decl*> needed_;
  std::set<const clang::Decl*> traversed_;
  std::vector<const clang::Decl*> pending_;
  Reach reach_;
};

}  // namespace

Reach find_reach(const Unit& unit, const clang::FunctionDecl& kernel, Follow follow) {
  return Follower(unit, follow).follow(kernel);
}

}  // namespace autotune::rewriter
