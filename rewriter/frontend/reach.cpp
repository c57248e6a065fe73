#include "rewriter/frontend/reach.h"

#include <algorithm>

#include "rewriter/frontend/closures.h"
#include "rewriter/frontend/definition.h"
#include "rewriter/frontend/dialect.h"
#include "rewriter/frontend/directives.h"
#include "rewriter/frontend/nesting.h"

#include <clang/AST/DeclFriend.h>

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

bool is_host_only(const clang::FunctionDecl& function) {
  return !function.hasAttr<clang::CUDADeviceAttr>() && !function.hasAttr<clang::CUDAGlobalAttr>() &&
         !function.isConstexpr();
}

// The text of a range, if it can go without taking a directive along.
Span removable_text(const Unit& unit, clang::SourceRange range) {
  const Span text = range.getEnd().isFileID() ? unit.span(range) : Span{};
  const bool has_directives =
      text && text.text().find('#') != std::string_view::npos && !read_directives(unit, text).empty();
  return has_directives ? Span{} : text;
}

// It needs no return, whatever the function's type.
constexpr const char* kNoBody = "{ for (;;) {} }";

Span replaceable_body(const Unit& unit, const clang::FunctionDecl& function) {
  const bool is_written = function.doesThisDeclarationHaveABody() && function.getBody() && !function.isDefaulted() &&
                          !function.getParentFunctionOrMethod();
  return is_written && !function.getDeclaredReturnType()->getContainedDeducedType()
             ? removable_text(unit, function.getBody()->getSourceRange())
             : Span{};
}

// Of a method or a friend that device code cannot call, and that has no bearing on its class's layout. Else none.
Span host_members_text(const Unit& unit, const clang::Decl& member) {
  const auto* as_friend = dyn_cast<clang::FriendDecl>(&member);
  const clang::Decl* declared = as_friend ? as_friend->getFriendDecl() : &member;
  const clang::FunctionDecl* function = declared ? declared->getAsFunction() : nullptr;
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(function);
  if (!function || !is_host_only(*function) || function->isImplicit() || !member.getLexicalDeclContext()->isRecord())
    return {};
  if (method && (method->isVirtual() || llvm::isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(method) ||
                 method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator()))
    return {};
  const clang::FunctionDecl* pattern = function->getInstantiatedFromMemberFunction();
  if (const clang::FunctionTemplateDecl* own = function->getDescribedFunctionTemplate();
      own && own->getInstantiatedFromMemberTemplate())
    pattern = own->getInstantiatedFromMemberTemplate()->getTemplatedDecl();
  if (pattern) return pattern->getLexicalDeclContext()->isRecord() ? host_members_text(unit, *pattern) : Span{};
  return function->isDeleted() || function->isDefaulted()
             ? Span{}
             : removable_text(unit, as_friend ? member.getSourceRange() : full_range(*function));
}

// Finds the bodies that need not be compiled for the kernel, and that could instantiate or define other kernels.
class BodyOmitter : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  BodyOmitter(const Unit& unit, const clang::FunctionDecl& kernel, Reach& reach)
      : unit_(unit), kernel_(as_written(kernel)), reach_(reach) {}

  bool VisitFunctionDecl(const clang::FunctionDecl* it) override {
    const bool is_needless = it != &kernel_ && (is_host_only(*it) || it->hasAttr<clang::CUDAGlobalAttr>());
    if (const Span body = is_needless && !it->isTemplated() ? replaceable_body(unit_, *it) : Span{})
      reach_.omissions[body] = it->hasAttr<clang::CUDAGlobalAttr>() && !it->getQualifier() ? ";" : kNoBody;
    return true;
  }

 private:
  const Unit& unit_;
  const clang::FunctionDecl& kernel_;
  Reach& reach_;
};

class Follower : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  Follower(const Unit& unit, Follow follow) : unit_(unit), follow_(follow) {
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
    for (Group& group : groups_) groups_by_file_[group.span.file].push_back(&group);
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
    if (follow_ == Follow::kWholeFile) take_all(kernel);
    for (const Group& group : groups_) {
      if (!group.needed) continue;
      reach_.declarations.push_back(group.members.front());
      reach_.spans.push_back(group.span);
      reach_.declarators.insert(reach_.declarators.end(), group.members.begin(), group.members.end());
    }
    for (const clang::CXXRecordDecl* closure : closures_) {
      clang::SourceRange range = range_of(*closure);
      if (follow_ == Follow::kWhatDecides) range.setBegin(full_range(as_written(*owner_of(*closure))).getBegin());
      reach_.declarations.push_back(closure);
      reach_.spans.push_back(unit_.expansion_span(range));
      reach_.declarators.push_back(closure->getLambdaCallOperator());
      reach_.has_extended_lambda = true;
    }
    return reach_;
  }

  bool TraverseDecl(const clang::Decl* it) override {
    if (const Span text = it ? host_members_text(unit_, *it) : Span{}) {
      // Attributes before it need something to belong to.
      reach_.omissions.emplace(
          text, fmt::format("void cuda_autotune_omitted_{}(){}", text.begin, text.text().ends_with('}') ? ";" : ""));
      return true;
    }
    // Such as a constructor, which must stay declared.
    const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(it);
    if (const Span body = function && is_host_only(*function) ? replaceable_body(unit_, *function) : Span{}) {
      reach_.omissions[body] = kNoBody;
      omitted_bodies_.insert(function->getBody());
    }
    return clang::ConstDynamicRecursiveASTVisitor::TraverseDecl(it);
  }
  bool TraverseCompoundStmt(const clang::CompoundStmt* it) override {
    return omitted_bodies_.contains(it) || clang::ConstDynamicRecursiveASTVisitor::TraverseCompoundStmt(it);
  }

  bool VisitDeclRefExpr(const clang::DeclRefExpr* it) override { return need(it->getDecl()); }
  bool VisitMemberExpr(const clang::MemberExpr* it) override { return need(it->getMemberDecl()); }
  bool VisitCXXConstructExpr(const clang::CXXConstructExpr* it) override { return need(it->getConstructor()); }
  bool VisitConceptReference(const clang::ConceptReference* it) override { return need(it->getNamedConcept()); }
  bool VisitFriendDecl(const clang::FriendDecl* it) override {
    return need(llvm::dyn_cast_or_null<clang::ClassTemplateDecl>(it->getFriendDecl()));
  }
  bool VisitTypedefType(const clang::TypedefType* it) override { return need(it->getDecl()); }
  bool VisitUsingType(const clang::UsingType* it) override { return need(it->getDecl()->getTargetDecl()); }
  bool VisitTagType(const clang::TagType* it) override { return need(it->getDecl()); }
  bool VisitOverloadExpr(const clang::OverloadExpr* it) override {
    if (it->getName().getCXXOverloadedOperator() != clang::OO_None) return true;
    for (const clang::NamedDecl* candidate : it->decls()) {
      const clang::FunctionDecl* function = candidate->getUnderlyingDecl()->getAsFunction();
      if (!function || !is_host_only(*function) || it->getNumDecls() == 1) need(candidate->getUnderlyingDecl());
    }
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

  void take_all(const clang::FunctionDecl& kernel) {
    reach_.omissions.clear();
    BodyOmitter omitter(unit_, kernel, reach_);
    const auto is_prototype = [&](const clang::Decl* each) {
      const clang::FunctionDecl* function = each->getAsFunction();
      return function && function->getCanonicalDecl() == as_written(kernel).getCanonicalDecl() &&
             is_needless_prototype(*function);
    };
    for (Group& group : groups_) {
      group.needed |= std::ranges::none_of(group.members, is_prototype);
      for (const clang::Decl* each : group.members) omitter.TraverseDecl(each);
    }
  }

  bool need(const clang::Decl* declaration) {
    if (!declaration || !needed_.insert(declaration->getCanonicalDecl()).second) return true;
    if (need_around_lambda(*declaration)) return true;
    for (const clang::DeclContext* scope = declaration->getDeclContext(); scope; scope = scope->getParent())
      if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope)) needed_.insert(space->getCanonicalDecl());

    for (const clang::Decl* each : declaration->redecls()) {
      if (!unit_.is_users(each->getLocation())) {
        if (const auto* named = dyn_cast<clang::NamedDecl>(each)) reach_.system_declarations.push_back(named);
        continue;
      }
      const clang::FunctionDecl* function = each->getAsFunction();
      const bool is_kernel = function && function->hasAttr<clang::CUDAGlobalAttr>();
      if (is_kernel && is_needless_prototype(*function)) continue;
      pending_.push_back(each);
      // An instantiation and its parameters may have the place of a prototype.
      if ((is_kernel && function->isTemplateInstantiation()) || llvm::isa<clang::ParmVarDecl>(each)) continue;
      const Span name = unit_.expansion_span(each->getLocation());
      for (Group* group : groups_by_file_[name.file])
        if (group->span.contains(name)) need(*group);
    }
    need_template_of(*declaration);
    return true;
  }

  // An extended lambda, and what it names in its host function, is needed without that function. False for all else.
  bool need_around_lambda(const clang::Decl& declaration) {
    const clang::FunctionDecl* owner = owner_of(declaration);
    if (!owner || !unit_.is_users(declaration.getLocation())) return false;
    if (const auto* closure = dyn_cast<clang::CXXRecordDecl>(&declaration); closure && is_extended(*closure)) {
      closures_.push_back(closure);
      need(llvm::dyn_cast<clang::NamespaceDecl>(owner->getEnclosingNamespaceContext()));
      for (const ClosureLayout::Capture& capture : layout_of(*closure).captures) {
        TraverseType(capture.type.getCanonicalType());
        need(capture.variable);
      }
      return need(closure->getLambdaCallOperator());
    }
    if (std::ranges::none_of(closures_, [&](const auto* closure) { return owner_of(*closure) == owner; })) return false;
    const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
    if (!variable || (is_in_extended_lambda(declaration) && !variable->isInitCapture())) {
      pending_.push_back(&declaration);
    } else if (follow_ == Follow::kWhatDecides && (variable->getType()->getContainedDeducedType() ||
                                                   variable->isUsableInConstantExpressions(unit_.context()))) {
      pending_.push_back(variable);
    } else {
      TraverseType(follow_ == Follow::kWhatDecides ? variable->getType() : variable->getType().getCanonicalType());
    }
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
  Follow follow_;
  std::vector<const clang::CXXRecordDecl*> closures_;
  std::vector<Group> groups_;
  std::map<const SourceFile*, std::vector<Group*>> groups_by_file_;
  std::set<const clang::Decl*> needed_;
  std::set<const clang::Decl*> traversed_;
  std::set<const clang::Stmt*> omitted_bodies_;
  std::vector<const clang::Decl*> pending_;
  Reach reach_;
};

}  // namespace

Reach find_reach(const Unit& unit, const clang::FunctionDecl& kernel, Follow follow) {
  return Follower(unit, follow).follow(kernel);
}

}  // namespace autotune::rewriter
