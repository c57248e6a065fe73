#include <utility>

#include "rewriter/frontend/declarations/library.h"
#include "rewriter/frontend/declarations/types.h"
#include "rewriter/frontend/trees/function_text.h"
#include "rewriter/frontend/trees/tree_builder.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

bool is_half_type(const Unit& unit, clang::QualType type) {
  if (is_pytorch_half(unit, type)) return true;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record && (record->getName().starts_with("__half") || record->getName().starts_with("__nv_bfloat16"));
}

// A user may define a function that a system header or Clang itself declares.
bool is_librarys(const Unit& unit, const clang::FunctionDecl& function) {
  if (is_of_pytorch_half(unit, function)) return true;
  const clang::FunctionDecl* definition = function.getDefinition();
  if (definition && unit.is_users(definition->getLocation())) return false;
  return function.getBuiltinID() != 0 || !unit.is_users(function.getLocation());
}

bool is_in_table(const Unit& unit, const clang::FunctionDecl& function) {
  return is_librarys(unit, function) && (library_traits(unit, function) & kUnknown) == 0;
}

// The type through which each argument is passed, the object first. A null type is an argument for `...`.
clang::QualType passing_type(const clang::FunctionDecl& function, std::size_t index) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  if (method && method->isInstance() && !llvm::isa<clang::CXXConstructorDecl>(method)) {
    if (index == 0) return method->getFunctionObjectParameterReferenceType();
    --index;
  }
  return index < function.getNumParams() ? function.getParamDecl(index)->getType() : clang::QualType();
}

}  // namespace

// Whether its call operators, as far as they are instantiated, only compute a value from their arguments.
bool TreeBuilder::is_pure_functor(const clang::CXXRecordDecl& record) {
  std::vector<const clang::FunctionDecl*> operators;
  for (const clang::NamedDecl* each :
       record.lookup(unit_.context().DeclarationNames.getCXXOperatorName(clang::OO_Call))) {
    if (const auto* pattern = dyn_cast<clang::FunctionTemplateDecl>(each)) {
      operators.insert(operators.end(), pattern->spec_begin(), pattern->spec_end());
    } else {
      operators.push_back(each->getAsFunction());
    }
  }
  return !operators.empty() && record.isEmpty() && llvm::all_of(operators, [&](const clang::FunctionDecl* each) {
    const std::shared_ptr<const Function> function = each ? build(*each) : nullptr;
    if (!function) return false;
    const Effects effects = effects_of(function->body);
    // It must end, and not fault, for any values: a merged block past the grid's end gives it zeros.
    const auto is_unfit = [](const Node& node) {
      if (node.is_loop() || (node.is_division() && node.type->is_integral()) || node.is(Kind::kSubscript)) return true;
      return node.is(Kind::kBuiltin) || (node.variable && node.variable->storage != Storage::kPrivate);
    };
    return !effects.writes_memory && effects.traits == 0 && !find_node_or_in_callees(function->body, is_unfit);
  });
}

// Of one of CUB's collectives. It takes numbers, pointers to them and its own storage, and a functor of the library's
// or a pure one of the user's. Without storage it would have a shared array of its own.
bool TreeBuilder::runs_only_known_code(const clang::FunctionDecl& collective) {
  if (llvm::isa<clang::CXXConstructorDecl>(collective)) return collective.getNumParams() == 1;
  return llvm::all_of(collective.parameters(), [&](const clang::ParmVarDecl* parameter) {
    const clang::Type* type = parameter->getType().getNonReferenceType()->getPointeeOrArrayElementType();
    const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
    if (!record || is_half_type(unit_, {type, 0})) return record || type->isArithmeticType();
    return unit_.is_users(record->getLocation()) ? is_pure_functor(*record)
                                                 : record->isEmpty() && unit_.is_toolkits(record->getLocation());
  });
}

Node TreeBuilder::call_node(const clang::FunctionDecl& function, llvm::ArrayRef<const clang::Expr*> arguments,
                            bool keeps_arguments) {
  Node result{.kind = Kind::kCall, .text = function.getNameAsString()};
  const bool is_library = is_librarys(unit_, function);
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  if (is_library) {
    result.library_function = function.getCanonicalDecl()->getID();
    result.traits = library_traits(unit_, function);
    if ((result.traits & kOwnBlock) && (result.traits & kWritesArguments) && !runs_only_known_code(function))
      result.traits = kUnknown;
    // Unlike CUDA's own, the standard library's may give a NaN where the other operand is a number.
    const clang::QualType given = function.getReturnType();
    if ((result.text == "min" || result.text == "max") && given->isReferenceType() &&
        given.getNonReferenceType()->isRealFloatingType())
      result.text.insert(0, "std::");
    if (result.traits & kOwnBlock) result.value = threads_of_integer_sum(function);
  } else {
    if (!method || !method->isVirtual()) result.callee = build(function);
    if (!result.callee)
      result = {.kind = Kind::kOpaque,
                .text = "the call of " + result.text + ", which is recursive, virtual or not defined here",
                .traits = kUnknown};
  }
  const Variables assigned = result.callee ? effects_of(result.callee->body).writes : Variables{};
  // An unknown function may keep the address behind a const reference, or reach the neighbours of what it refers to.
  const bool reads_references = is_library && !keeps_arguments && (result.traits & kUnknown) == 0;

  // A tile's shuffles take forwarding references, and only read them.
  const bool is_of_group = (result.traits & (kOwnBlock | kWritesArguments)) == kOwnBlock;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const clang::Expr* argument = arguments[index];
    const clang::QualType type = passing_type(function, index);
    if (type.isNull() || !type->isReferenceType()) {
      result.children.push_back(value(argument));
      continue;
    }
    const Variable* parameter = result.callee ? result.callee->parameters[index].get() : nullptr;
    const bool is_borrowed = parameter && parameter->borrowed;
    const bool is_read = is_borrowed ? !assigned.contains(parameter)
                                     : reads_references && (type->getPointeeType().isConstQualified() || is_of_group);
    // The object of `pointer->method()` comes as a pointer.
    const bool is_pointer = argument->getType()->isPointerType() && type->getPointeeType()->isRecordType();
    if (is_pointer ? !is_read && !is_borrowed : is_read) {
      result.children.push_back(value(argument));
    } else if (is_borrowed || is_read) {
      NodePtr lent = is_pointer ? value(argument) : object(argument);
      if (is_pointer) lent = implicit(Kind::kDereference, lent, lent->type->element);
      result.children.push_back(implicit(is_read ? Kind::kLoad : Kind::kModify, lent, lent->type));
    } else {
      result.children.push_back(address(argument));
    }
    if (is_library && !is_read) result.traits |= kWritesArguments;
  }
  return result;
}

// A call that returns a reference gives the object. Null where the result is an assignment's left side, used as one.
NodePtr TreeBuilder::call(const clang::CallExpr& from, bool only_value_is_used) {
  const clang::FunctionDecl* function = from.getDirectCallee();
  if (!function || llvm::isa<clang::CUDAKernelCallExpr>(from))
    return only_value_is_used ? unknown(from, "a call through a pointer, or a launch") : nullptr;

  if (const auto* operation = dyn_cast<clang::CXXOperatorCallExpr>(&from)) {
    if (NodePtr local = call_of_local_lambda(from)) return local;
    if (NodePtr tied = only_value_is_used ? tied_assignment(*operation) : nullptr) return tied;
    const bool assigns = operation->isAssignmentOp() || operation->getOperator() == clang::OO_PlusPlus ||
                         operation->getOperator() == clang::OO_MinusMinus;
    if (assigns && (function->isTrivial() || is_of_pytorch_half(unit_, *function) ||
                    (is_half_type(unit_, from.getArg(0)->getType()) && is_in_table(unit_, *function))))
      return only_value_is_used ? library_operator(*operation) : nullptr;
  }
  if (function->getNameAsString() == "__ldg" && is_in_table(unit_, *function)) {
    const NodePtr pointer = value(from.getArg(0));
    const NodePtr element = implicit(Kind::kDereference, pointer, pointer->type->element);
    return finish({.kind = Kind::kLoad, .children = {element}, .type = element->type}, from.getSourceRange());
  }

  std::vector<const clang::Expr*> arguments(from.arg_begin(), from.arg_end());
  const auto* method_call = dyn_cast<clang::CXXMemberCallExpr>(&from);
  if (method_call) {
    // A group is a handle, whichever of its base classes has the method.
    const clang::Expr* object = method_call->getImplicitObjectArgument();
    const bool is_of_group = is_librarys(unit_, *function) && (library_traits(unit_, *function) & kOwnBlock);
    arguments.insert(arguments.begin(), is_of_group ? object->IgnoreImpCasts() : object);
  }

  // std::min and its like return a reference to an argument, which does not escape if it is read at once.
  const bool gives_value = !from.isGLValue() || (only_value_is_used && is_in_table(unit_, *function));
  Node result = call_node(*function, arguments, !gives_value);
  // A sum that is written out needs a name for its type outside CUB.
  const TypePtr type = convert_type(unit_, result.value ? from.getType().getCanonicalType() : from.getType());
  result.type = gives_value ? type : pointer_to(type);
  result.postfix = method_call != nullptr;
  if (result.callee) result.call_text = text_of_call(unit_, scope_->text, from);
  // `block.sync()` calls a static function, but names the object all the same.
  const auto* member = dyn_cast<clang::MemberExpr>(from.getCallee()->IgnoreImpCasts());
  if (member && !method_call && (result.traits == kBarrier || (result.traits & kOwnBlock)))
    result.children.insert(result.children.begin(), value(member->getBase()->IgnoreImpCasts()));
  result.implicit = method_call && llvm::isa<clang::CXXConversionDecl>(function) &&
                    from.getSourceRange() == arguments[0]->getSourceRange();
  const NodePtr node = finish(std::move(result), from.getSourceRange());
  return gives_value ? node : referent(node, type);
}

// `tie(a, b) = source`, as a library's function that writes through its arguments. Null for any other operation.
NodePtr TreeBuilder::tied_assignment(const clang::CXXOperatorCallExpr& from) {
  const auto* tie = dyn_cast<clang::CallExpr>(from.getArg(0)->IgnoreImplicit());
  if (from.getOperator() != clang::OO_Equal || !tie || !tie->getDirectCallee() ||
      !assigns_tied_numbers(unit_, *tie->getDirectCallee(), from.getArg(1)->getType()))
    return nullptr;
  Node result{.kind = Kind::kCall, .text = "tie", .traits = kWritesArguments};
  for (const clang::Expr* target : tie->arguments()) result.children.push_back(address(target));
  result.children.push_back(value(from.getArg(1)));
  result.type = convert_type(unit_, from.getType());
  return finish(std::move(result), from.getSourceRange());
}

// Copying a plain struct, and the toolkit's operators on half types, do what the built-in operators do.
NodePtr TreeBuilder::library_operator(const clang::CXXOperatorCallExpr& from) {
  const std::string op = clang::getOperatorSpelling(from.getOperator());
  const NodePtr target = object(from.getArg(0));
  if (!from.isAssignmentOp()) return update(Kind::kIncrement, op, {target}, from, from.getNumArgs() == 2);
  NodePtr operand = value(from.getArg(1));
  // PyTorch's `sum += half` converts it first.
  if (from.getArg(0)->getType()->isRealFloatingType()) {
    operand = finish(
        {.kind = Kind::kCall, .children = {operand}, .text = "operator float", .type = target->type, .implicit = true},
        from.getArg(1)->getSourceRange());
  }
  return update(Kind::kAssign, op, {target, operand}, from);
}

NodePtr TreeBuilder::construction(const clang::CXXConstructExpr& from) {
  const clang::CXXConstructorDecl& constructor = *from.getConstructor();
  const bool is_implicit = from.getNumArgs() > 0 && from.getParenOrBraceRange().isInvalid();
  const bool only_copies = constructor.isTrivial() || is_half_type(unit_, from.getType());
  if (only_copies && constructor.isCopyOrMoveConstructor()) {
    const NodePtr source = value(from.getArg(0));
    // In `T copy(source)` and `T(source)` alike, the value is the argument's.
    return llvm::isa<clang::CXXTemporaryObjectExpr>(from) ? expression(Kind::kCast, {source}, from) : source;
  }
  if (constructor.isTrivial()) return expression(Kind::kOpaque, {}, from);

  const std::vector<const clang::Expr*> arguments(from.arg_begin(), from.arg_end());
  Node result = call_node(constructor, arguments, !is_half_type(unit_, from.getType()));
  result.type = convert_type(unit_, from.getType());
  result.implicit = is_implicit && from.getNumArgs() == 1;
  return finish(std::move(result), from.getSourceRange());
}

}  // namespace autotune::rewriter
