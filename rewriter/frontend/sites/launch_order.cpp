#include "rewriter/frontend/sites/launch_order.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;
using Objects = std::set<const clang::ValueDecl*>;  // variables, the fields of `this`, and null for all of `this`

bool is_global(const clang::ValueDecl* object) {
  const auto* variable = llvm::dyn_cast_or_null<clang::VarDecl>(object);
  return variable && variable->hasGlobalStorage();
}

bool is_in_this(const clang::ValueDecl* object) { return !object || llvm::isa<clang::FieldDecl>(object); }

bool overlap(const clang::ValueDecl* one, const clang::ValueDecl* other) {
  return one == other || (!one && is_in_this(other)) || (!other && is_in_this(one));
}

std::vector<const clang::Stmt*> parts_of(const clang::Stmt& whole) {
  if (const auto* it = dyn_cast<clang::CXXDefaultArgExpr>(&whole)) return {it->getExpr()};
  if (const auto* it = dyn_cast<clang::CXXDefaultInitExpr>(&whole)) return {it->getExpr()};
  std::vector<const clang::Stmt*> parts(whole.child_begin(), whole.child_end());
  std::erase(parts, nullptr);
  return parts;
}

const clang::FieldDecl* own_field(const clang::Stmt& from) {
  const auto* member = dyn_cast<clang::MemberExpr>(&from);
  if (!member || !llvm::isa<clang::CXXThisExpr>(member->getBase()->IgnoreParenImpCasts())) return nullptr;
  return dyn_cast<clang::FieldDecl>(member->getMemberDecl());
}

void collect(const clang::Stmt& from, Objects& objects) {
  if (own_field(from) || llvm::isa<clang::CXXThisExpr>(from)) {
    objects.insert(own_field(from));
    return;
  }
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(&from)) {
    const clang::ValueDecl* object = name->getDecl();
    const bool is_constant = object->getType().isConstQualified() && object->getType()->isArithmeticType();
    if (const auto* binding = dyn_cast<clang::BindingDecl>(object)) object = binding->getDecomposedDecl();
    if (llvm::isa_and_nonnull<clang::VarDecl>(object) && !is_constant) objects.insert(object);
  }
  for (const clang::Stmt* part : parts_of(from)) collect(*part, objects);
}

const clang::Expr* target_of(const clang::Stmt& statement) {
  const auto* unary = dyn_cast<clang::UnaryOperator>(&statement);
  const auto* binary = dyn_cast<clang::BinaryOperator>(&statement);
  if (unary && unary->isIncrementDecrementOp()) return unary->getSubExpr();
  return binary && binary->isAssignmentOp() ? binary->getLHS() : nullptr;
}

// A local variable of the function, a part of one, or a part of what it constructs.
bool belongs_to(const clang::FunctionDecl& function, const clang::Expr& place) {
  const clang::Expr* target = place.IgnoreParenImpCasts();
  if (const clang::FieldDecl* field = own_field(*target))
    return llvm::isa<clang::CXXConstructorDecl>(function) && !field->getType()->isReferenceType();
  if (const auto* member = dyn_cast<clang::MemberExpr>(target); member && !member->isArrow())
    return !member->getMemberDecl()->getType()->isReferenceType() && belongs_to(function, *member->getBase());
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(target))
    return element->getBase()->IgnoreParenImpCasts()->getType()->isArrayType() &&
           belongs_to(function, *element->getBase());
  const auto* name = dyn_cast<clang::DeclRefExpr>(target);
  const auto* variable = name ? dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
  return variable && variable->hasLocalStorage() && !variable->getType()->isReferenceType() &&
         !name->refersToEnclosingVariableOrCapture();
}

bool can_be_written(const clang::Expr* argument) {
  const clang::QualType type = argument->getType();
  return (argument->isLValue() && !type.isConstQualified()) ||
         (type->isPointerType() && !type->getPointeeType().isConstQualified());
}

// Like a vector's data() or std::get(), which have twins for a const object.
bool is_accessor(const clang::FunctionDecl& function) {
  const auto takes_const = [](const clang::NamedDecl* each) {
    const clang::FunctionDecl* twin = each->getAsFunction();
    if (const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(twin)) return method->isConst();
    return twin && twin->getNumParams() == 1 &&
           twin->getParamDecl(0)->getType().getNonReferenceType().isConstQualified();
  };
  return std::ranges::any_of(function.getDeclContext()->getRedeclContext()->lookup(function.getDeclName()),
                             takes_const);
}

// Of the libraries' functions, one like std::move() or thrust::raw_pointer_cast().
bool is_cast(const clang::FunctionDecl& function) {
  const clang::QualType result = function.getReturnType();
  return function.getNumParams() == 1 && (result->isPointerType() || result->isReferenceType());
}

// Of a function or a constructor.
struct Call {
  const clang::FunctionDecl* function = nullptr;  // null for a pointer
  const clang::Expr* callee = nullptr;            // with a member's object
  std::vector<const clang::Expr*> arguments;
};

// One in a template is judged in each instantiation.
std::optional<Call> as_call(const clang::Stmt& from) {
  if (const auto* it = dyn_cast<clang::CallExpr>(&from); it && !it->isInstantiationDependent())
    return Call{it->getDirectCallee(), it->getCallee(), {it->getArgs(), it->getArgs() + it->getNumArgs()}};
  if (const auto* it = dyn_cast<clang::CXXConstructExpr>(&from); it && !it->getConstructor()->isTrivial())
    return Call{it->getConstructor(), nullptr, {it->getArgs(), it->getArgs() + it->getNumArgs()}};
  return std::nullopt;
}

// What evaluating a call's arguments may do.
class Footprint {
 public:
  explicit Footprint(const clang::CallExpr& call) {
    for (const clang::Expr* argument : call.arguments()) {
      collect(*argument, reads_);
      visit(*argument);
    }
  }

  bool disturbs(const Footprint& other) const {
    if (unseen_ != Unseen::kNothing && other.unseen_ != Unseen::kNothing) return true;
    if (unseen_ == Unseen::kAnything && !other.reads_.empty()) return true;
    if (unseen_ == Unseen::kGlobals && std::ranges::any_of(other.reads_, is_global)) return true;
    return std::ranges::find_first_of(writes_, other.reads_, overlap) != writes_.end();
  }

 private:
  // What the functions without a body may change, each with all that comes before it.
  enum class Unseen { kNothing, kLibraryState, kGlobals, kAnything };

  void visit(const clang::Stmt& from) {
    if (const clang::Expr* target = target_of(from)) collect(*target, writes_);
    if (const std::optional<Call> call = as_call(from); call && has_effect(*call)) {
      if (call->callee) collect(*call->callee, writes_);
      for (const clang::Expr* argument : call->arguments)
        if (can_be_written(argument)) collect(*argument, writes_);
    }
    for (const clang::Stmt* part : parts_of(from)) visit(*part);
  }

  bool may_change(Unseen what) {
    unseen_ = std::max(unseen_, what);
    return true;
  }

  bool has_effect(const Call& call) {
    const clang::FunctionDecl* function = call.function;
    if (!function) return may_change(Unseen::kGlobals);
    if (function->isNoReturn()) return false;
    const auto* method = dyn_cast<clang::CXXMethodDecl>(function);
    const bool is_member = method && method->isInstance() && call.callee;
    const bool is_system = function->getASTContext().getSourceManager().isInSystemHeader(function->getLocation());
    if (const clang::FunctionDecl* defined = function->getDefinition();
        defined && defined->hasBody() && !is_system && !(is_member && method->isVirtual()))
      return body_has_effect(*defined);
    // A std::function may hold any lambda.
    if (is_system && function->getOverloadedOperator() == clang::OO_Call) return may_change(Unseen::kAnything);
    if (is_member) return !is_accessor(*function);
    if (function->getBuiltinID() == 0 && !function->hasBody())
      return may_change(is_system ? Unseen::kLibraryState : Unseen::kGlobals);
    if (!call.callee) return false;  // a library's constructor
    return std::ranges::any_of(call.arguments, can_be_written) && !is_cast(*function) && !is_accessor(*function);
  }

  bool body_has_effect(const clang::FunctionDecl& function) {
    if (const auto [known, is_new] = bodies_.try_emplace(&function, true); !is_new) return known->second;
    std::vector<const clang::Stmt*> code{function.getBody()};
    if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function))
      for (const clang::CXXCtorInitializer* each : constructor->inits()) code.push_back(each->getInit());
    Objects outer;
    bool writes = false;
    for (const clang::Stmt* part : code) {
      collect(*part, outer);
      writes |= writes_outside(function, *part);
    }
    // A lambda's own variables do no harm among those that it captures.
    const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
    if (!method || !method->getParent()->isLambda()) std::erase_if(outer, [](auto* each) { return !is_global(each); });
    reads_.insert(outer.begin(), outer.end());
    if (writes) writes_.merge(outer);
    return bodies_[&function] = writes;
  }

  // It goes on past the first, for what later calls read.
  bool writes_outside(const clang::FunctionDecl& function, const clang::Stmt& from) {
    const clang::Expr* target = target_of(from);
    const std::optional<Call> call = as_call(from);
    bool writes = (target && !belongs_to(function, *target)) || (call && has_effect(*call));
    for (const clang::Stmt* part : parts_of(from)) writes |= writes_outside(function, *part);
    return writes;
  }

  Objects reads_;
  Objects writes_;
  Unseen unseen_ = Unseen::kNothing;
  std::map<const clang::FunctionDecl*, bool> bodies_;
};

}  // namespace

bool depends_on_order(const clang::CUDAKernelCallExpr& launch) {
  const Footprint settings(*launch.getConfig());
  const Footprint arguments(launch);
  return settings.disturbs(arguments) || arguments.disturbs(settings);
}

}  // namespace autotune::rewriter
