#include "rewriter/frontend/launch_order.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;
using Variables = std::set<const clang::VarDecl*>;  // null stands for `this`

bool is_global(const clang::VarDecl* variable) { return variable && variable->hasGlobalStorage(); }

void collect(const clang::Stmt* from, Variables& variables) {
  if (!from) return;
  if (llvm::isa<clang::CXXThisExpr>(from)) variables.insert(nullptr);
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(from)) {
    const auto* variable = dyn_cast<clang::VarDecl>(name->getDecl());
    if (variable && !(variable->getType().isConstQualified() && variable->getType()->isArithmeticType()))
      variables.insert(variable);
  }
  for (const clang::Stmt* child : from->children()) collect(child, variables);
}

const clang::Expr* target_of(const clang::Stmt& statement) {
  const auto* unary = dyn_cast<clang::UnaryOperator>(&statement);
  const auto* binary = dyn_cast<clang::BinaryOperator>(&statement);
  if (unary && unary->isIncrementDecrementOp()) return unary->getSubExpr();
  return binary && binary->isAssignmentOp() ? binary->getLHS() : nullptr;
}

bool is_own_local(const clang::Expr& target) {
  const auto* name = dyn_cast<clang::DeclRefExpr>(target.IgnoreParenImpCasts());
  const auto* variable = name ? dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
  return variable && variable->hasLocalStorage() && !variable->getType()->isReferenceType() &&
         !name->refersToEnclosingVariableOrCapture();
}

// Like a vector's data(), which has a const twin.
bool is_accessor(const clang::CXXMethodDecl& method) {
  return std::ranges::any_of(method.getParent()->lookup(method.getDeclName()), [](const clang::NamedDecl* each) {
    const auto* twin = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(each->getAsFunction());
    return twin && twin->isConst();
  });
}

// What evaluating some expressions may do.
class Footprint {
 public:
  explicit Footprint(const clang::CallExpr& call) {
    for (const clang::Expr* argument : call.arguments()) {
      collect(argument, reads_);
      visit(argument);
    }
  }

  bool disturbs(const Footprint& other) const {
    return std::ranges::any_of(writes_, [&](const clang::VarDecl* each) { return other.reads_.contains(each); }) ||
           (calls_unknown_ && (other.calls_unknown_ || std::ranges::any_of(other.reads_, is_global)));
  }

 private:
  void visit(const clang::Stmt* from) {
    if (!from) return;
    if (const clang::Expr* target = target_of(*from)) collect(target, writes_);
    if (const auto* call = dyn_cast<clang::CallExpr>(from); call && has_effect(*call)) {
      collect(call->getCallee(), writes_);
      // A number that is passed by value stays as it is.
      for (const clang::Expr* argument : call->arguments())
        if (argument->isGLValue() || !argument->getType()->isArithmeticType()) collect(argument, writes_);
    }
    for (const clang::Stmt* child : from->children()) visit(child);
  }

  // A call in a template is judged in each instantiation.
  bool has_effect(const clang::CallExpr& call) {
    if (call.isInstantiationDependent()) return false;
    const clang::FunctionDecl* callee = call.getDirectCallee();
    if (!callee) return calls_unknown_ = true;
    const auto* method = dyn_cast<clang::CXXMethodDecl>(callee);
    const bool is_member = method && method->isInstance();
    const bool is_system = callee->getASTContext().getSourceManager().isInSystemHeader(callee->getLocation());
    if (callee->hasBody() && !is_system && !(is_member && method->isVirtual())) return body_has_effect(*callee);
    if (is_member) return !is_accessor(*method);
    if (callee->getBuiltinID() != 0) return false;
    if (!callee->hasBody()) return calls_unknown_ = true;
    return std::ranges::any_of(callee->parameters(), [](const clang::ParmVarDecl* parameter) {
      return parameter->getType()->isLValueReferenceType() &&
             !parameter->getType()->getPointeeType().isConstQualified();
    });
  }

  bool body_has_effect(const clang::FunctionDecl& function) {
    if (const auto [known, is_new] = bodies_.try_emplace(function.getBody(), true); !is_new) return known->second;
    Variables globals;
    collect(function.getBody(), globals);
    std::erase_if(globals, std::not_fn(is_global));
    reads_.insert(globals.begin(), globals.end());
    const bool writes = writes_outside(function.getBody());
    if (writes) writes_.merge(globals);
    return bodies_[function.getBody()] = writes;
  }

  // It goes on past the first, for the globals that later calls read.
  bool writes_outside(const clang::Stmt* from) {
    if (!from) return false;
    const clang::Expr* target = target_of(*from);
    const auto* call = dyn_cast<clang::CallExpr>(from);
    bool writes = (target && !is_own_local(*target)) || (call && has_effect(*call));
    for (const clang::Stmt* child : from->children()) writes |= writes_outside(child);
    return writes;
  }

  Variables reads_;
  Variables writes_;
  bool calls_unknown_ = false;
  std::map<const clang::Stmt*, bool> bodies_;
};

}  // namespace

bool depends_on_order(const clang::CUDAKernelCallExpr& launch) {
  const Footprint settings(*launch.getConfig());
  const Footprint arguments(launch);
  return settings.disturbs(arguments) || arguments.disturbs(settings);
}

}  // namespace autotune::rewriter
