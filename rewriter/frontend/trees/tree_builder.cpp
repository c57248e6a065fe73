#include "rewriter/frontend/trees/tree_builder.h"

#include <algorithm>
#include <utility>

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/declarations/mentions.h"
#include "rewriter/frontend/declarations/types.h"
#include "rewriter/frontend/parse/dialect.h"
#include "rewriter/frontend/trees/function_text.h"
#include "rewriter/frontend/trees/method_scope.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

Storage storage_of(const clang::VarDecl& declaration) {
  if (is_shared(declaration)) return Storage::kShared;
  if (declaration.hasLocalStorage()) return Storage::kPrivate;
  const auto* constant = declaration.getAttr<clang::CUDAConstantAttr>();
  return constant && !constant->isImplicit() ? Storage::kConstant : Storage::kGlobal;
}

// Whether each use of a pointer is to read or assign what it points to, so that no address outlives the use.
bool is_only_dereferenced(const NodePtr& body, Variable& pointer) {
  pointer.borrowed = true;
  int mentions = 0;
  int accesses = 0;
  visit(body, [&](const NodePtr& node) {
    mentions += node->is(Kind::kVariable) && node->variable.get() == &pointer;
    const bool is_access =
        node->is(Kind::kLoad) || node->is(Kind::kAssign) || node->is(Kind::kIncrement) || node->is(Kind::kModify);
    accesses += is_access && !(*node)[0]->is(Kind::kVariable) && root_variable((*node)[0]) == &pointer;
  });
  return mentions == accesses;
}

// Of the part that is initialised. Nothing for one that has no bytes of its own.
std::optional<std::int64_t> offset_of(const clang::CXXRecordDecl& record,
                                      const clang::CXXCtorInitializer& initializer) {
  if (record.isInvalidDecl() || record.isUnion()) return std::nullopt;
  if (initializer.isDelegatingInitializer()) return 0;
  const clang::ASTRecordLayout& layout = record.getASTContext().getASTRecordLayout(&record);
  if (initializer.isBaseInitializer() && !initializer.isBaseVirtual())
    return layout.getBaseClassOffset(initializer.getBaseClass()->getAsCXXRecordDecl()).getQuantity();
  const clang::FieldDecl* field = initializer.getMember();
  if (!field || field->isBitField()) return std::nullopt;
  return layout.getFieldOffset(field->getFieldIndex()) / 8;
}

// Whether a call might go to another function, or another instance, if an argument lost its const. Without a position,
// the argument is a method's object.
bool minds_const(const clang::FunctionDecl& function, std::optional<unsigned> position) {
  const auto takes_mutable = [&](const clang::NamedDecl* declaration) {
    const clang::FunctionDecl* rival = declaration->getUnderlyingDecl()->getAsFunction();
    const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(rival);
    if (!position) return method && method->isInstance() && !method->isConst();
    if (!rival || rival->param_empty()) return false;
    const clang::QualType type =
        rival->getParamDecl(std::min(*position, rival->getNumParams() - 1))->getType().getNonPackExpansionType();
    return (type->isReferenceType() || type->isPointerType()) &&
           (!type->getPointeeType().isConstQualified() || type->isRValueReferenceType());
  };
  // A call also looks where its arguments' types are declared.
  std::vector<const clang::DeclContext*> scopes{function.getDeclContext()->getRedeclContext()};
  if (scopes[0]->isFileContext()) {
    scopes.push_back(function.getTranslationUnitDecl());
    for (const clang::ParmVarDecl* parameter : function.parameters()) {
      const clang::Type* core = parameter->getType().getNonReferenceType()->getPointeeOrArrayElementType();
      if (const clang::TagDecl* tag = core->getAsTagDecl()) scopes.push_back(tag->getEnclosingNamespaceContext());
    }
  }
  return llvm::any_of(scopes, [&](const clang::DeclContext* scope) {
    return llvm::any_of(scope->lookup(function.getDeclName()), takes_mutable);
  });
}

}  // namespace

std::shared_ptr<const Function> TreeBuilder::build(const clang::FunctionDecl& declaration) {
  const clang::FunctionDecl* definition = nullptr;
  if (!declaration.hasBody(definition) || !definition->getBody()) return nullptr;
  if (const auto [known, is_new] = functions_.try_emplace(definition); !is_new) return known->second;

  if (!entry_ && expansions_) rivals_ = find_rival_parameters(unit_, *definition);
  if (!entry_) entry_ = definition;
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(definition);
  const bool is_lambda = method && method->getParent()->isLambda();
  const std::optional<Function::Text> text = copyable_text(unit_, conditionals_, *definition, *entry_);
  if (!text || method) rivals_.erase(definition);
  Scope scope{.definition = *definition,
              .function = {.name = definition->getNameAsString(), .text = text},
              .text = expansions_ && !is_lambda
                          ? FunctionBody(unit_, conditionals_, *definition, rivals_[definition], *expansions_)
                          : FunctionBody(unit_)};
  if (scope.function.text) {
    for (auto& [name, declared] : scope.function.text->template_parameters) {
      declared = scope.text.writes_out(name) ? "template" : scope.text.renamed(declared);
      name = scope.text.renamed(name);
    }
    if (std::optional<std::string>& result = scope.function.text->result_parameter)
      result = scope.text.renamed(*result);
  }
  if (!definition->isExternallyVisible() && !definition->isTemplateInstantiation() &&
      !definition->hasAttr<clang::UnusedAttr>() && definition->getDeclContext()->getRedeclContext()->isFileContext())
    scope.function.internal_start = unit_.expansion_span(definition->getSourceRange()).start();
  Scope* const caller = std::exchange(scope_, &scope);
  if (is_lambda) scope.closure = layout_of(*method->getParent());
  if (method && method->isInstance()) {
    scope.self = std::make_shared<Variable>(Variable{.name = "this",
                                                     .type = convert_type(unit_, method->getThisType()),
                                                     .is_reference = true,
                                                     .minds_const = minds_const(*method, std::nullopt)});
    if (!llvm::isa<clang::CXXConstructorDecl>(method)) scope.function.parameters.push_back(scope.self);
  }
  for (const clang::ParmVarDecl* parameter : definition->parameters()) {
    const auto own = variable(*parameter);
    own->minds_const = own->type->is_pointer() && minds_const(*definition, parameter->getFunctionScopeIndex());
    scope.function.parameters.push_back(own);
  }
  scope.function.body = function_body(*definition);

  if (scope.function.text && method && !can_leave_class(*method, scope.function.body, *scope.self))
    scope.function.text.reset();
  mark_hidden_uses(*definition, caller == nullptr);
  mark_escapes(*definition, scope.function.body);
  scope_ = caller;
  return functions_[definition] = std::make_shared<Function>(std::move(scope.function));
}

// A constructor declares its object, assigns the parts, and returns it.
NodePtr TreeBuilder::function_body(const clang::FunctionDecl& definition) {
  const auto* constructor = llvm::dyn_cast<clang::CXXConstructorDecl>(&definition);
  if (!constructor) return statement(definition.getBody());

  const VariablePtr& self = scope_->self;
  const auto object = [&] {
    const NodePtr name =
        finish({.kind = Kind::kVariable, .text = self->name, .type = self->type, .variable = self}, {});
    return implicit(Kind::kDereference, load(name), self->type->element);
  };
  const NodePtr declarator = finish(
      {.kind = Kind::kDeclarator, .children = {absent()}, .text = self->name, .type = self->type, .variable = self},
      {});
  Nodes steps{finish({.kind = Kind::kDeclaration, .children = {declarator}}, {})};
  for (const clang::CXXCtorInitializer* initializer : constructor->inits()) {
    const clang::Expr* initial = initializer->getInit();
    const bool binds =
        initializer->isAnyMemberInitializer() && initializer->getAnyMember()->getType()->isReferenceType();
    const NodePtr given = binds ? address(initial) : value(initial);
    // An empty class may lie where another part does.
    const clang::CXXRecordDecl* record = binds ? nullptr : initial->getType()->getAsCXXRecordDecl();
    if (record && record->isEmpty()) {
      steps.push_back(finish({.kind = Kind::kExpression, .children = {given}}, {}));
      continue;
    }
    const NodePtr part = finish({.kind = Kind::kMember,
                                 .children = {object()},
                                 .type = given->type,
                                 .value = offset_of(*constructor->getParent(), *initializer)},
                                {});
    const NodePtr assignment =
        finish({.kind = Kind::kAssign, .children = {part, given}, .text = "=", .type = given->type}, {});
    steps.push_back(finish({.kind = Kind::kExpression, .children = {assignment}}, {}));
  }
  steps.push_back(statement(definition.getBody()));
  steps.push_back(finish({.kind = Kind::kReturn, .children = {load(object())}}, {}));
  return finish({.kind = Kind::kSequence, .children = std::move(steps)}, {});
}

std::shared_ptr<Variable> TreeBuilder::variable(const clang::VarDecl& declaration) {
  std::shared_ptr<Variable>& known = variables_[declaration.getCanonicalDecl()];
  if (known) return known;
  known = std::make_shared<Variable>(Variable{
      .name = declaration.getNameAsString(),
      .type = declaration.isLocalVarDeclOrParm()
                  ? written_type(declaration.getType(), declaration.getTypeSourceInfo())
                  : convert_written_type(unit_, declaration.getType(), declaration.getTypeSourceInfo(), false),
      .line = unit_.line(declaration.getLocation()),
      .storage = storage_of(declaration),
      .alignment = declaration.getMaxAlignment() > 0 ? std::to_string(declaration.getMaxAlignment() / 8) : "",
      .is_reference = declaration.getType()->isReferenceType(),
      .is_deduced = declaration.getType()->getContainedDeducedType() != nullptr,
  });
  return known;
}

void TreeBuilder::mark_hidden_uses(const clang::FunctionDecl& definition, bool is_entry) {
  Mentions mentions;
  mentions.TraverseStmt(definition.getBody());
  std::set<Span> understood;
  for (const clang::DeclRefExpr* reference : mentions.references) {
    if (scope_->text.is_discarded(reference->getLocation())) continue;
    const auto* named = llvm::dyn_cast<clang::VarDecl>(reference->getDecl());
    // A type that depends on no template parameter still names the template's own variable, and not this instance's.
    if (named && named->hasLocalStorage() && named->isTemplated() && !definition.isTemplated() &&
        !named->isUsableInConstantExpressions(unit_.context()))
      continue;
    understood.insert(scope_->text.spelling_span(reference->getLocation()));
    if (!named || converted_.contains(reference)) continue;
    // A constant reference or pointer may still lead to a shared array.
    const bool is_address = named->getType()->isReferenceType() || named->getType()->isPointerType();
    if (!is_address && named->isUsableInConstantExpressions(unit_.context())) {
      if (named->isLocalVarDecl()) variable(*named)->is_named_in_type = true;
      continue;
    }
    variable(*named)->hidden_use = unit_.line(reference->getLocation());
    variable(*named)->escaped = true;
  }
  for (const clang::VarDecl* local : mentions.declarations)
    understood.insert(scope_->text.spelling_span(local->getLocation()));
  mentions.declarations.insert(mentions.declarations.end(), definition.param_begin(), definition.param_end());

  const FunctionText text =
      read_function_text(unit_, conditionals_, scope_->text, definition.getBody()->getSourceRange());
  scope_->function.hidden.insert(scope_->function.hidden.end(), text.hidden.begin(), text.hidden.end());
  for (const clang::VarDecl* local : mentions.declarations) {
    // With a goto, the order of statements says nothing about a variable's value.
    variable(*local)->escaped |= scope_->has_goto;
    const auto [first, last] = text.names.equal_range(local->getNameAsString());
    for (auto name = first; name != last; ++name)
      if (!understood.contains(name->second)) variable(*local)->hidden_use = scope_->text.line(name->second);
  }

  for (const auto& [name, span] : text.names)
    if (!understood.contains(span)) unseen_names_.emplace(name, span);

  if (!is_entry) return;
  // Any function may name a shared array at file scope.
  for (const auto& [declaration, known] : variables_) {
    const auto unseen = unseen_names_.find(known->name);
    if (known->storage == Storage::kShared && !declaration->isStaticLocal() && unseen != unseen_names_.end())
      known->hidden_use = line_of(unseen->second);
  }
  for (const auto& [name, span] : text.names) names_.insert(name);
  for (const clang::ParmVarDecl* parameter : definition.parameters()) names_.insert(parameter->getNameAsString());
  if (const clang::FunctionTemplateDecl* pattern = definition.getPrimaryTemplate())
    for (const clang::NamedDecl* parameter : *pattern->getTemplateParameters())
      names_.insert(parameter->getNameAsString());
  for (const auto& macro : unit_.preprocessor().macros()) names_.insert(macro.first->getName().str());
}

void TreeBuilder::mark_escapes(const clang::FunctionDecl& definition, const NodePtr& body) {
  const bool has_unknown =
      find_node(body, [](const Node& node) { return node.is(Kind::kOpaque) && node.traits; }) != nullptr;
  std::vector<std::shared_ptr<Variable>> references;
  if (scope_->self) references.push_back(scope_->self);
  for (const clang::ParmVarDecl* parameter : definition.parameters())
    // The accesses to an array matter one by one, so it is passed as a pointer.
    if (parameter->getType()->isReferenceType() && !parameter->getType()->getPointeeType()->isArrayType())
      references.push_back(variable(*parameter));
  for (const auto& reference : references)
    reference->borrowed = is_only_dereferenced(body, *reference) && !reference->hidden_use && !has_unknown;

  Variables addressed;
  visit(body, [&](const NodePtr& node) {
    if (node->is(Kind::kAddress)) addressed.insert(root_variable((*node)[0]));
  });
  for (const auto& [declaration, known] : variables_) known->escaped |= addressed.contains(known.get());
}

NodePtr TreeBuilder::finish(Node node, clang::SourceRange range) const {
  node.parsed = true;
  if (range.isValid()) node.line = unit_.line(range.getBegin());
  if (!node.line.file && !node.children.empty()) node.line = node[0]->line;
  if (range.isValid() && !node.implicit && !scope_->is_elsewhere) node.span = scope_->text.span(range);
  return std::make_shared<Node>(std::move(node));
}

NodePtr TreeBuilder::implicit(Kind kind, NodePtr child, TypePtr type) const {
  const bool is_volatile = (kind == Kind::kLoad || kind == Kind::kModify) && type->is_volatile;
  return finish({.kind = kind,
                 .children = {std::move(child)},
                 .type = std::move(type),
                 .traits = is_volatile ? kVolatile : 0U,
                 .implicit = true},
                {});
}

NodePtr TreeBuilder::referent(const NodePtr& reference, TypePtr type) const {
  return finish(
      {.kind = Kind::kDereference, .children = {reference}, .text = "&", .type = std::move(type), .implicit = true},
      {});
}

NodePtr TreeBuilder::absent() const { return finish({}, {}); }

// Of a type that the function being built writes.
TypePtr TreeBuilder::written_type(clang::QualType type, const clang::TypeSourceInfo* written) const {
  return convert_written_type(unit_, type, written, true,
                              [&](const std::string& words) { return scope_ ? scope_->text.renamed(words) : words; });
}

NodePtr TreeBuilder::unknown(const clang::Stmt& construct, std::string description) const {
  if (description.empty())
    description = fmt::format("a construct that is not modelled ({})", construct.getStmtClassName());
  const auto* expression = llvm::dyn_cast<clang::Expr>(&construct);
  return finish({.kind = Kind::kOpaque,
                 .text = std::move(description),
                 .type = convert_type(unit_, expression ? expression->getType() : clang::QualType()),
                 .traits = kUnknown},
                construct.getSourceRange());
}

}  // namespace autotune::rewriter
