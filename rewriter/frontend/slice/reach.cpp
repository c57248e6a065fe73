#include "rewriter/frontend/slice/reach.h"

#include <algorithm>

#include "rewriter/frontend/declarations/closures.h"
#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/parse/dialect.h"
#include "rewriter/frontend/slice/nesting.h"
#include "rewriter/frontend/slice/omissions.h"

#include <clang/AST/DeclFriend.h>
#include <optional>
#include "rewriter/frontend/slice/rivals.h"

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
// own. So does the specialisation of a template that is never defined.
bool is_needless_prototype(const clang::FunctionDecl& kernel) {
  if (!kernel.getDefinition()) return !kernel.getDescribedFunctionTemplate() || !kernel.isFirstDecl();
  return !kernel.doesThisDeclarationHaveABody() && !kernel.getDefinition()->getQualifier();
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

bool holds_pointer(const clang::Type& type) {
  const clang::CXXRecordDecl* record = type.getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) return type.isPointerType();
  return std::ranges::any_of(record->fields(),
                             [](const clang::FieldDecl* field) {
                               return holds_pointer(*field->getType()->getBaseElementTypeUnsafe());
                             }) ||
         std::ranges::any_of(record->bases(),
                             [](const clang::CXXBaseSpecifier& base) { return holds_pointer(*base.getType()); });
}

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
    follows_pattern_ = kernel.isTemplated();
    if (follow_ == Follow::kWhatDecides) rivals_.emplace(unit_, kernel);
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
      if (!group.needed && !group.named && !group.is_rival) continue;
      reach_.declarations.push_back(group.members.front());
      reach_.spans.push_back(group.span);
      if (!group.needed) {
        const Span body =
            group.named ? removable_body(unit_, *group.named->getTemplatedDecl()) : rivals_body(*group.members[0]);
        if (body) reach_.omissions[body] = "";
        continue;
      }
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
    if (const Span word = function && is_host_only(*function) ? host_specifier(unit_, *function) : Span{})
      reach_.omissions[word] = "";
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
  bool VisitTagType(const clang::TagType* it) override { return mention(it->getDecl()); }
  // Where a class must be complete.
  bool VisitExpr(const clang::Expr* it) override { return complete(it->getType()); }
  bool VisitDeclaratorDecl(const clang::DeclaratorDecl* it) override {
    const auto* function = dyn_cast<clang::FunctionDecl>(it);
    return complete(function ? function->getReturnType() : it->getType());
  }
  bool VisitUnaryExprOrTypeTraitExpr(const clang::UnaryExprOrTypeTraitExpr* it) override {
    return complete(it->getTypeOfArgument());
  }
  bool VisitTypeTraitExpr(const clang::TypeTraitExpr* it) override {
    return llvm::all_of(it->getArgs(), [&](const clang::TypeSourceInfo* each) { return complete(each->getType()); });
  }
  bool VisitCXXRecordDecl(const clang::CXXRecordDecl* it) override {
    return !it->isThisDeclarationADefinition() ||
           llvm::all_of(it->bases(), [&](const clang::CXXBaseSpecifier& base) { return complete(base.getType()); });
  }
  bool TraverseNestedNameSpecifierLoc(clang::NestedNameSpecifierLoc it) override {
    if (const clang::TypeLoc scope = it ? it.getAsTypeLoc() : clang::TypeLoc()) complete(scope.getType());
    return clang::ConstDynamicRecursiveASTVisitor::TraverseNestedNameSpecifierLoc(it);
  }
  bool VisitOverloadExpr(const clang::OverloadExpr* it) override {
    if (it->getName().getCXXOverloadedOperator() != clang::OO_None) return true;
    // The instantiation names the overload that wins, and it wins without its rivals too.
    const auto* call = dyn_cast<clang::UnresolvedLookupExpr>(it);
    const bool has_rivals = call && call->requiresADL() && !it->hasExplicitTemplateArgs() && it->getNumDecls() > 1;
    if (has_rivals && follow_ == Follow::kWhatRuns) return true;
    for (const clang::NamedDecl* candidate : it->decls()) {
      const clang::FunctionDecl* function = candidate->getUnderlyingDecl()->getAsFunction();
      if (function && is_host_only(*function) && it->getNumDecls() > 1) continue;
      if (function && has_rivals && follow_ == Follow::kWhatDecides && !follows_pattern_) {
        need_head(*function);
      } else {
        need(candidate->getUnderlyingDecl());
      }
    }
    return true;
  }
  bool VisitCXXOperatorCallExpr(const clang::CXXOperatorCallExpr* it) override {
    return note_operator(clang::getOperatorSpelling(it->getOperator()), *it);
  }
  bool VisitBinaryOperator(const clang::BinaryOperator* it) override { return note_operator(it->getOpcodeStr(), *it); }
  bool VisitUnaryOperator(const clang::UnaryOperator* it) override {
    return note_operator(clang::UnaryOperator::getOpcodeStr(it->getOpcode()), *it);
  }
  bool TraverseTemplateName(clang::TemplateName name) override { return mention(name.getAsTemplateDecl()); }
  bool VisitTemplateSpecializationType(const clang::TemplateSpecializationType* it) override {
    const clang::TemplateDecl* pattern = it->getTemplateName().getAsTemplateDecl();
    // A library's trait may look into its arguments.
    for (const clang::TemplateArgument& argument : it->template_arguments())
      if (pattern && !unit_.is_users(pattern->getLocation()) && argument.getKind() == clang::TemplateArgument::Type)
        complete(argument.getAsType());
    mention(pattern);
    return mention(it->getAsTagDecl());
  }
  bool VisitFunctionDecl(const clang::FunctionDecl* it) override {
    if (it->doesThisDeclarationHaveABody()) require_shallow(unit_, it->getBody());
    return true;
  }
  bool VisitExplicitCastExpr(const clang::ExplicitCastExpr* it) override {
    const bool is_reinterpreted = it->getCastKind() == clang::CK_BitCast && it->getType()->isPointerType();
    const clang::QualType pointee = is_reinterpreted ? it->getType()->getPointeeType() : clang::QualType();
    reach_.makes_addresses |= it->getCastKind() == clang::CK_IntegralToPointer ||
                              (is_reinterpreted && holds_pointer(*pointee->getBaseElementTypeUnsafe()));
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
    const clang::ClassTemplateDecl* named = nullptr;  // if nothing needs more of it than its name
    bool is_rival = false;                            // only its head matters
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

  // A class template that is only an argument of others, as a library's accessors have some for their host methods,
  // needs no more than its declaration.
  bool mention(const clang::Decl* declaration) {
    const auto* instance = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(declaration);
    const auto* pattern =
        instance ? instance->getSpecializedTemplate() : llvm::dyn_cast_or_null<clang::ClassTemplateDecl>(declaration);
    const clang::CXXRecordDecl* defined = pattern ? pattern->getTemplatedDecl()->getDefinition() : nullptr;
    Group* group = defined && defined->getDeclContext()->isFileContext() ? group_of(*defined) : nullptr;
    if (!group || group->members.size() != 1 || !removable_body(unit_, *defined) ||
        llvm::any_of(pattern->redecls(), [&](const clang::Decl* each) {
          return each != defined->getDescribedClassTemplate() && each->getFriendObjectKind() == clang::Decl::FOK_None &&
                 llvm::cast<clang::ClassTemplateDecl>(each)->getTemplateParameters()->getMinRequiredArguments() <
                     pattern->getTemplateParameters()->size();
        }))
      return need(declaration);
    if (!mentioned_.insert(declaration).second) return true;
    need_namespaces_of(*defined);
    group->named = defined->getDescribedClassTemplate();
    for (const clang::NamedDecl* parameter : *group->named->getTemplateParameters()) pending_.push_back(parameter);
    return !instance || TraverseTemplateArguments(instance->getTemplateArgs().asArray());
  }

  bool complete(clang::QualType type) {
    if (type.isNull()) return true;
    const clang::Type* core = type.getNonReferenceType()->getPointeeOrArrayElementType();
    if (const auto* dependent = core->getAs<clang::TemplateSpecializationType>(); dependent && !core->getAsTagDecl())
      return need(dependent->getTemplateName().getAsTemplateDecl());
    return !llvm::isa_and_nonnull<clang::ClassTemplateSpecializationDecl>(core->getAsTagDecl()) ||
           need(core->getAsTagDecl());
  }

  bool note_operator(std::string_view spelling, const clang::Expr& operation) {
    for (const clang::Stmt* part : operation.children()) {
      const auto* operand = dyn_cast<clang::Expr>(part);
      const clang::QualType type = operand ? operand->IgnoreUnlessSpelledInSource()->getType() : clang::QualType();
      if (!type.isNull() && (type->getAsTagDecl() || (follows_pattern_ && type->isDependentType())))
        reach_.operators.emplace(spelling);
    }
    return true;
  }

  // What could make an overload or a specialisation win in another build.
  void need_head(const clang::Decl& rival) {
    const clang::FunctionDecl* function = rival.getAsFunction();
    Group* group = unit_.is_users(rival.getLocation()) ? group_of(rival) : nullptr;
    if (!group || group->members.size() != 1 ||
        !(function ? group->members[0]->getAsFunction() != nullptr : llvm::isa<clang::CXXRecordDecl>(rival))) {
      need(&rival);
      return;
    }
    if (std::exchange(group->is_rival, true)) return;
    if (function) {
      for (const clang::ParmVarDecl* parameter : function->parameters()) TraverseType(parameter->getType());
      TraverseType(function->getDeclaredReturnType());
      TraverseStmt(function->getTrailingRequiresClause().ConstraintExpr);
    }
    if (const clang::ASTTemplateArgumentListInfo* arguments = specialized_arguments(rival))
      for (const clang::TemplateArgumentLoc& argument : arguments->arguments()) TraverseTemplateArgumentLoc(argument);
    if (const clang::TemplateParameterList* parameters = rival.getDescribedTemplateParams()) {
      for (const clang::NamedDecl* parameter : *parameters) TraverseDecl(parameter);
      TraverseStmt(parameters->getRequiresClause());
    }
  }

  Span rivals_body(const clang::Decl& rival) const {
    const auto* record = dyn_cast<clang::CXXRecordDecl>(&rival);
    return record ? unit_.span(record->getBraceRange()) : body_of(unit_, *rival.getAsFunction());
  }

  Group* group_of(const clang::Decl& declaration) {
    const Span name = unit_.expansion_span(declaration.getLocation());
    const auto found =
        std::ranges::find_if(groups_by_file_[name.file], [&](Group* each) { return each->span.contains(name); });
    return found == groups_by_file_[name.file].end() ? nullptr : *found;
  }

  void need_namespaces_of(const clang::Decl& declaration) {
    for (const clang::DeclContext* scope = declaration.getDeclContext(); scope; scope = scope->getParent())
      if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope)) needed_.insert(space->getCanonicalDecl());
  }

  bool need(const clang::Decl* declaration) {
    if (!declaration || !needed_.insert(declaration->getCanonicalDecl()).second) return true;
    if (const clang::FunctionDecl* function = declaration->getAsFunction()) {
      if (function->isOverloadedOperator())
        reach_.operators.emplace(clang::getOperatorSpelling(function->getOverloadedOperator()));
      if (llvm::isa<clang::CXXConversionDecl>(function)) reach_.operators.emplace("conversion");
    }
    if (need_around_lambda(*declaration)) return true;
    need_namespaces_of(*declaration);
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
    if (rivals_)
      for (const clang::Decl* rival : rivals_->of(*declaration)) need_head(*rival);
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
    const auto is_needed = [&](const clang::Decl* target) {
      return needed_.contains(target->getCanonicalDecl()) || mentioned_.contains(target);
    };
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
  std::optional<Rivals> rivals_;  // where they count
  bool follows_pattern_ = false;  // so no instantiation tells what its names mean
  std::vector<const clang::CXXRecordDecl*> closures_;
  std::vector<Group> groups_;
  std::map<const SourceFile*, std::vector<Group*>> groups_by_file_;
  std::set<const clang::Decl*> needed_;
  std::set<const clang::Decl*> mentioned_;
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
