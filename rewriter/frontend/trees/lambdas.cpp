// A lambda's call operator is a method of its closure, and a captured variable a member. In the expanded tree, a lambda
// that the kernel itself declares and only calls is instead a function over the kernel's own variables.
#include <set>
#include <utility>

#include "rewriter/frontend/declarations/mentions.h"
#include "rewriter/frontend/declarations/types.h"
#include "rewriter/frontend/trees/tree_builder.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

const clang::DeclRefExpr* called_object(const clang::CallExpr& call) {
  const auto* operation = dyn_cast<clang::CXXOperatorCallExpr>(&call);
  if (!operation || operation->getOperator() != clang::OO_Call) return nullptr;
  return dyn_cast<clang::DeclRefExpr>(call.getArg(0)->IgnoreImpCasts());
}

// What a function does with one of its lambdas.
class LambdaUses : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  explicit LambdaUses(const clang::VarDecl& lambda) : lambda_(lambda) {}

  bool VisitCallExpr(const clang::CallExpr* call) override {
    const clang::DeclRefExpr* object = called_object(*call);
    others -= object && object->getDecl() == &lambda_;
    return true;
  }
  bool VisitDeclRefExpr(const clang::DeclRefExpr* reference) override {
    others += reference->getDecl() == &lambda_;
    return true;
  }
  // Naming it among another lambda's captures is no use.
  bool TraverseLambdaCapture(const clang::LambdaExpr* /*lambda*/, const clang::LambdaCapture* /*capture*/,
                             const clang::Expr* /*value*/) override {
    return true;
  }
  bool VisitNamedDecl(const clang::NamedDecl* declaration) override {
    if (lambda_.getASTContext().getSourceManager().isBeforeInTranslationUnit(lambda_.getEndLoc(),
                                                                             declaration->getLocation()))
      later.push_back(declaration);
    return true;
  }

  int others = 0;  // than calls
  std::vector<const clang::NamedDecl*> later;

 private:
  const clang::VarDecl& lambda_;
};

// Whether a later declaration may hide something that the lambda names.
bool may_be_hidden(const Unit& unit, const clang::LambdaExpr& lambda,
                   const std::vector<const clang::NamedDecl*>& later) {
  Mentions mentions;
  mentions.TraverseStmt(lambda.getBody());
  std::set<std::string_view> own;
  for (const clang::VarDecl* each : mentions.declarations) own.insert(each->getName());
  for (const clang::ParmVarDecl* each : lambda.getCallOperator()->parameters()) own.insert(each->getName());
  std::set<std::string, std::less<>> names;
  for (const clang::DeclRefExpr* each : mentions.references)
    if (!lambda.getLambdaClass()->Encloses(each->getDecl()->getDeclContext()))
      names.insert(each->getDecl()->getNameAsString());
  std::string_view previous;
  for (const Unit::Token& token : unit.tokens(unit.expansion_span(lambda.getSourceRange()))) {
    if (previous != "." && previous != "->" && !own.contains(token.span.text())) names.emplace(token.span.text());
    previous = token.span.text();
  }
  return llvm::any_of(later, [&](const clang::NamedDecl* each) {
    return llvm::isa<clang::UsingDirectiveDecl>(each) || names.contains(each->getNameAsString());
  });
}

bool declares_static(const clang::LambdaExpr& lambda) {
  Mentions mentions;
  mentions.TraverseStmt(lambda.getBody());
  return llvm::any_of(mentions.declarations, [](const clang::VarDecl* each) { return !each->hasLocalStorage(); });
}

// Counts the uses of a variable that do more than read its value.
class UsesAsObject : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  explicit UsesAsObject(const clang::ValueDecl* variable) : variable_(variable) {}

  bool VisitDeclRefExpr(const clang::DeclRefExpr* reference) override {
    count += reference->getDecl() == variable_;
    return true;
  }
  bool VisitImplicitCastExpr(const clang::ImplicitCastExpr* cast) override {
    const auto* reference = dyn_cast<clang::DeclRefExpr>(cast->getSubExpr()->IgnoreParens());
    count -= cast->getCastKind() == clang::CK_LValueToRValue && reference && reference->getDecl() == variable_;
    return true;
  }

  int count = 0;

 private:
  const clang::ValueDecl* variable_;
};

// A copy is const in the lambda, which may choose another overload for an object.
bool can_stand_for_capture(const clang::LambdaExpr& lambda, const clang::LambdaCapture& capture) {
  if (!capture.capturesVariable() || lambda.isInitCapture(&capture)) return false;
  const clang::QualType type = capture.getCapturedVar()->getType();
  UsesAsObject uses(capture.getCapturedVar());
  uses.TraverseStmt(lambda.getBody());
  return capture.getCaptureKind() == clang::LCK_ByRef || closure_of(type) ||
         (!type->isReferenceType() && !type.isVolatileQualified() &&
          ((type->isScalarType() && uses.count == 0) || type.isConstQualified()));
}

}  // namespace

// What it captures counts as a hidden use, so no step may move threads in a kernel that itself makes such a closure.
NodePtr TreeBuilder::closure(const clang::LambdaExpr& from) {
  if (declares_static(from) || (&scope_->definition == entry_ && from.capture_size() > 0))
    return unknown(from, "a lambda that cannot be written out where it is called");
  Nodes operands;
  const auto earlier_converted = converted_;
  const bool was_elsewhere = std::exchange(scope_->is_elsewhere, true);
  for (const auto& [capture, initial] : llvm::zip(from.captures(), from.capture_inits())) {
    const bool is_by_reference = capture.getCaptureKind() == clang::LCK_ByRef;
    operands.push_back(!initial ? unknown(from) : is_by_reference ? address(initial) : value(initial));
  }
  scope_->is_elsewhere = was_elsewhere;
  converted_ = earlier_converted;
  return expression(Kind::kOpaque, std::move(operands), from, kClosure);
}

// Null unless the lambda that is being built has captured it.
NodePtr TreeBuilder::captured(const clang::ValueDecl* variable, const clang::Expr& from) {
  const ClosureLayout::Capture* capture = scope_->closure->find(variable);
  if (!capture || !scope_->self) return nullptr;
  const VariablePtr& self = scope_->self;
  const NodePtr pointer = finish({.kind = Kind::kVariable, .text = "this", .type = self->type, .variable = self}, {});
  const NodePtr part = finish({.kind = Kind::kMember,
                               .children = {implicit(Kind::kDereference, load(pointer), self->type->element)},
                               .text = variable ? variable->getNameAsString() : "this",
                               .type = convert_type(unit_, capture->type),
                               .value = capture->offset},
                              from.getSourceRange());
  return capture->type->isReferenceType() ? referent(load(part), part->type->element) : part;
}

// False unless it declares a lambda of the kernel's that is only called, and means the same wherever it is.
bool TreeBuilder::declare_local_lambda(const clang::DeclStmt& from) {
  const auto* named = from.isSingleDecl() ? dyn_cast<clang::VarDecl>(from.getSingleDecl()) : nullptr;
  const auto* lambda = named && named->getInit()
                           ? dyn_cast<clang::LambdaExpr>(named->getInit()->IgnoreUnlessSpelledInSource())
                           : nullptr;
  if (!expansions_ || &scope_->definition != entry_ || !lambda || !closure_of(named->getType()) ||
      lambda->isMutable() || lambda->isGenericLambda() || declares_static(*lambda) ||
      !scope_->text.span(lambda->getBody()->getSourceRange()) ||
      !llvm::all_of(lambda->captures(), [&](const auto& each) { return can_stand_for_capture(*lambda, each); }))
    return false;
  LambdaUses uses(*named);
  uses.TraverseStmt(entry_->getBody());
  if (uses.others != 0 || may_be_hidden(unit_, *lambda, uses.later)) return false;

  const Span text = scope_->text.span(lambda->getBody()->getSourceRange());
  Function function{.name = named->getNameAsString(),
                    .text = Function::Text{.whole = text, .result_parameter = ""},
                    .is_local_lambda = true};
  for (const auto& [capture, initial] : llvm::zip(lambda->captures(), lambda->capture_inits())) {
    const auto* outer = dyn_cast<clang::VarDecl>(capture.getCapturedVar());
    if (!outer) return false;
    if (capture.getCaptureKind() == clang::LCK_ByCopy) function.copied.push_back(variable(*outer));
    Mentions mentions;
    mentions.TraverseStmt(initial);
    converted_.insert(mentions.references.begin(), mentions.references.end());
  }
  for (const clang::ParmVarDecl* parameter : lambda->getCallOperator()->parameters())
    function.parameters.push_back(variable(*parameter));
  function.body = statement(lambda->getBody());
  mark_escapes(*lambda->getCallOperator(), function.body);
  local_lambdas_[named] = std::make_shared<Function>(std::move(function));
  return true;
}

// Null for any other call.
NodePtr TreeBuilder::call_of_local_lambda(const clang::CallExpr& from) {
  const clang::DeclRefExpr* object = called_object(from);
  const auto known = object ? local_lambdas_.find(object->getDecl()) : local_lambdas_.end();
  if (known == local_lambdas_.end()) return nullptr;
  if (&scope_->definition != entry_) return referent(unknown(from), convert_type(unit_, from.getType()));
  converted_.insert(object);
  Node result{.kind = Kind::kCall, .text = known->second->name, .callee = known->second};
  for (unsigned index = 1; index < from.getNumArgs(); ++index) {
    const Variable& parameter = *known->second->parameters[index - 1];
    const clang::Expr* argument = from.getArg(index);
    if (!parameter.is_reference || (parameter.borrowed && parameter.type->element->is_const)) {
      result.children.push_back(value(argument));
    } else {
      const NodePtr lent = this->object(argument);
      result.children.push_back(parameter.borrowed ? implicit(Kind::kModify, lent, lent->type)
                                                   : implicit(Kind::kAddress, lent, pointer_to(lent->type)));
    }
  }
  const TypePtr type = convert_type(unit_, from.getType());
  result.type = from.isGLValue() ? pointer_to(type) : type;
  const NodePtr node = finish(std::move(result), from.getSourceRange());
  return from.isGLValue() ? referent(node, type) : node;
}

}  // namespace autotune::rewriter
