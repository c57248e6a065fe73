// value() gives the value of an expression, and object() the place that it names.
#include <map>
#include <utility>

#include "rewriter/frontend/declarations/types.h"
#include "rewriter/frontend/trees/tree_builder.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;
using llvm::isa;

// Wrappers that have no text and do nothing at run time.
const clang::Expr* unwrapped(const clang::Expr* from) {
  if (const auto* full = dyn_cast<clang::FullExpr>(from)) return unwrapped(full->getSubExpr());
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(from);
  const bool is_no_op =
      cast && (cast->getCastKind() == clang::CK_NoOp || cast->getCastKind() == clang::CK_UserDefinedConversion ||
               cast->getCastKind() == clang::CK_ConstructorConversion);
  return is_no_op ? unwrapped(cast->getSubExpr()) : from;
}

// False for a temporary, or a part of one.
bool is_object(const Node& node) {
  switch (node.kind) {
    case Kind::kVariable:
    case Kind::kDereference: return true;
    case Kind::kSubscript: return !node[0]->type->is_array() || is_object(*node[0]);
    case Kind::kMember:
    case Kind::kParen: return is_object(*node[0]);
    default: return false;
  }
}

// Whether it converts an object to a base class that starts where the object does, so that its address stays.
bool is_to_first_base(const clang::CastExpr& cast) {
  if (cast.getCastKind() != clang::CK_DerivedToBase && cast.getCastKind() != clang::CK_UncheckedDerivedToBase)
    return false;
  const clang::QualType type = cast.getSubExpr()->getType();
  const clang::CXXRecordDecl* derived = (type->isPointerType() ? type->getPointeeType() : type)->getAsCXXRecordDecl();
  return llvm::all_of(cast.path(), [&](const clang::CXXBaseSpecifier* step) {
    const clang::CXXRecordDecl* base = step->getType()->getAsCXXRecordDecl();
    const clang::CXXRecordDecl* whole = std::exchange(derived, base);
    return !step->isVirtual() && !whole->isInvalidDecl() &&
           whole->getASTContext().getASTRecordLayout(whole).getBaseClassOffset(base).isZero();
  });
}

bool is_constant(const clang::ValueDecl& declaration) {
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  if (!variable) return isa<clang::EnumConstantDecl>(declaration);
  const auto is_written = [](const clang::Attr* attribute) { return attribute && !attribute->isImplicit(); };
  const bool is_in_memory = is_written(variable->getAttr<clang::CUDAConstantAttr>()) ||
                            is_written(variable->getAttr<clang::CUDADeviceAttr>());
  const clang::QualType type = variable->getType();
  return !variable->hasLocalStorage() && type.isConstQualified() && type->isScalarType() &&
         (!is_in_memory || variable->isUsableInConstantExpressions(variable->getASTContext()));
}

// Members of a union overlap, and a bit-field has no address, so neither has an offset that tells it apart.
bool has_offset(const clang::FieldDecl* field) {
  return !field->isBitField() && !field->getParent()->isUnion() && !field->getParent()->isInvalidDecl() &&
         !field->hasAttr<clang::NoUniqueAddressAttr>();
}

}  // namespace

NodePtr TreeBuilder::expression(Kind kind, Nodes children, const clang::Expr& from, std::string text) const {
  TypePtr type = convert_type(unit_, from.getType());
  // These keep the user's words for the type.
  if (kind == Kind::kParen) type = children[0]->type;
  if (kind == Kind::kAddress) type = pointer_to(children[0]->type);
  if (kind == Kind::kSubscript || kind == Kind::kDereference) type = children[0]->type->element;
  if (kind == Kind::kBinary && type->is_pointer() && text != ",")
    type = children[children[0]->type->is_pointer() ? 0 : 1]->type;
  return finish({.kind = kind, .children = std::move(children), .text = std::move(text), .type = std::move(type)},
                from.getSourceRange());
}

NodePtr TreeBuilder::value(const clang::Expr* from) {
  from = unwrapped(from);
  if (const auto* it = dyn_cast<clang::MaterializeTemporaryExpr>(from)) return value(it->getSubExpr());
  // In `#define AT(i) (a[i])` only the parentheses have text, so they belong to the object.
  if (isa<clang::ParenExpr>(from) && isa<clang::ArraySubscriptExpr>(from->IgnoreParens()) && from->isGLValue())
    return load(object(from));
  if (const auto* it = dyn_cast<clang::ParenExpr>(from))
    return expression(Kind::kParen, {value(it->getSubExpr())}, *it);
  if (const auto* it = dyn_cast<clang::CastExpr>(from)) return it->isGLValue() ? load(object(it)) : cast(*it);
  if (const auto* it = dyn_cast<clang::UnaryOperator>(from)) return unary(*it);
  if (const auto* it = dyn_cast<clang::BinaryOperator>(from)) return binary(*it);
  if (const auto* it = dyn_cast<clang::ConditionalOperator>(from))
    return expression(Kind::kConditional, {value(it->getCond()), value(it->getTrueExpr()), value(it->getFalseExpr())},
                      *it);
  if (const auto* it = dyn_cast<clang::PseudoObjectExpr>(from)) return builtin(*it);
  if (const auto* it = dyn_cast<clang::CallExpr>(from)) return load(call(*it, true));
  if (const auto* it = dyn_cast<clang::CXXConstructExpr>(from)) return construction(*it);
  if (const auto* it = dyn_cast<clang::StmtExpr>(from)) return statement_expression(*it);
  if (const auto* it = dyn_cast<clang::InitListExpr>(from)) return list(*it);
  if (const auto* it = dyn_cast<clang::CXXDefaultArgExpr>(from)) return value_elsewhere(it->getExpr());
  if (const auto* it = dyn_cast<clang::CXXDefaultInitExpr>(from)) return value_elsewhere(it->getExpr());
  if (const auto* it = dyn_cast<clang::DeclRefExpr>(from); it && is_constant(*it->getDecl())) return constant(*it);
  // A lambda need not capture a constant.
  if (const auto* it = dyn_cast<clang::DeclRefExpr>(from);
      it && scope_->closure && it->isNonOdrUse() == clang::NOUR_Constant && it->getType()->isArithmeticType() &&
      !scope_->definition.Encloses(it->getDecl()->getDeclContext()))
    return constant(*it);
  // `fragment.num_elements`, where the object is named only to find a constant of its class.
  if (const auto* it = dyn_cast<clang::MemberExpr>(from);
      it && is_constant(*it->getMemberDecl()) && !it->getBase()->HasSideEffects(unit_.context()))
    return constant(*it);
  if (isa<clang::DeclRefExpr, clang::ArraySubscriptExpr, clang::MemberExpr>(from) && from->isGLValue())
    return load(object(from));
  if (const auto* it = dyn_cast<clang::LambdaExpr>(from)) return closure(*it);
  if (isa<clang::CXXThisExpr>(from) && scope_->closure) {
    const NodePtr self = captured(nullptr, *from);
    if (!self) return unknown(*from);
    return self->type->is_pointer() ? load(self) : implicit(Kind::kAddress, self, pointer_to(self->type));
  }
  if (const auto* it = dyn_cast<clang::CXXThisExpr>(from); it && scope_->self && !scope_->is_elsewhere) {
    const Node self{.kind = Kind::kVariable, .text = "this", .type = scope_->self->type, .variable = scope_->self};
    return load(finish(self, it->isImplicit() ? clang::SourceRange() : it->getSourceRange()));
  }
  if (isa<clang::IntegerLiteral, clang::FloatingLiteral, clang::CharacterLiteral, clang::CXXBoolLiteralExpr,
          clang::CXXNullPtrLiteralExpr, clang::GNUNullExpr, clang::StringLiteral, clang::PredefinedExpr,
          clang::SubstNonTypeTemplateParmExpr, clang::UnaryExprOrTypeTraitExpr, clang::ImplicitValueInitExpr,
          clang::CXXScalarValueInitExpr, clang::SizeOfPackExpr, clang::TypeTraitExpr, clang::OffsetOfExpr,
          clang::SourceLocExpr>(from))
    return constant(*from);
  return unknown(*from);
}

NodePtr TreeBuilder::value_elsewhere(const clang::Expr* from) {
  const bool was_elsewhere = std::exchange(scope_->is_elsewhere, true);
  NodePtr result = value(from);
  scope_->is_elsewhere = was_elsewhere;
  return result;
}

NodePtr TreeBuilder::object(const clang::Expr* from) {
  from = unwrapped(from);
  // As in assert's `__extension__ __PRETTY_FUNCTION__`.
  if (const auto* it = dyn_cast<clang::UnaryOperator>(from); it && it->getOpcode() == clang::UO_Extension)
    return object(it->getSubExpr());
  if (!from->isGLValue() || isa<clang::MaterializeTemporaryExpr, clang::StringLiteral, clang::PredefinedExpr>(from))
    return value(from);
  const TypePtr type = convert_type(unit_, from->getType());
  if (const auto* it = dyn_cast<clang::ParenExpr>(from))
    return expression(Kind::kParen, {object(it->getSubExpr())}, *it);
  if (const auto* it = dyn_cast<clang::MemberExpr>(from); it && isa<clang::FieldDecl>(it->getMemberDecl()))
    return member(*it);
  if (const auto* it = dyn_cast<clang::ImplicitCastExpr>(from); it && is_to_first_base(*it))
    return finish(
        {.kind = Kind::kMember, .children = {object(it->getSubExpr())}, .type = type, .value = 0, .implicit = true},
        {});
  if (const auto* it = dyn_cast<clang::UnaryOperator>(from); it && it->getOpcode() == clang::UO_Deref)
    return expression(Kind::kDereference, {value(it->getSubExpr())}, *it);
  if (const auto* it = dyn_cast<clang::CallExpr>(from)) {
    const NodePtr result = call(*it, false);
    if (result) return result;
  }
  if (const auto* it = dyn_cast<clang::ArraySubscriptExpr>(from);
      it && it->getBase() == it->getLHS() && it->getBase()->getType()->isPointerType()) {
    const auto* decay = dyn_cast<clang::ImplicitCastExpr>(it->getBase());
    const bool is_array = decay && decay->getCastKind() == clang::CK_ArrayToPointerDecay;
    return expression(Kind::kSubscript,
                      {is_array ? object(decay->getSubExpr()) : value(it->getBase()), value(it->getIdx())}, *it);
  }
  if (const auto* it = dyn_cast<clang::ExplicitCastExpr>(from)) {
    // `reinterpret_cast<float4&>(a[i])` is `*(float4*)&a[i]`.
    const Node pointer{.kind = Kind::kCast,
                       .children = {address(it->getSubExpr())},
                       .text = "reference",
                       .type = written_type(it->getTypeAsWritten(), it->getTypeInfoAsWritten())};
    const bool keeps_address = it->getCastKind() == clang::CK_LValueBitCast || it->getCastKind() == clang::CK_NoOp;
    if (keeps_address) return referent(finish(pointer, it->getSourceRange()), pointer.type->element);
  }
  if (const auto* it = dyn_cast<clang::DeclRefExpr>(from)) {
    const auto* declaration = dyn_cast<clang::VarDecl>(it->getDecl());
    // threadIdx as a whole object is a thread's position that no kBuiltin shows.
    const bool is_builtin = type->name.find("__cuda_builtin") != std::string::npos;
    if (const NodePtr part = scope_->closure ? captured(it->getDecl(), *it) : nullptr) return part;
    const bool is_around_lambda = scope_->closure && declaration && declaration->isLocalVarDeclOrParm() &&
                                  !scope_->definition.Encloses(declaration->getDeclContext());
    if (is_around_lambda && it->isNonOdrUse() == clang::NOUR_Unevaluated) return expression(Kind::kOpaque, {}, *it);
    const bool is_in_reach = is_around_lambda
                                 ? !declaration->hasLocalStorage()
                                 : !it->refersToEnclosingVariableOrCapture() || &scope_->definition == entry_;
    if (declaration && !is_builtin && is_in_reach) {
      if (!is_around_lambda) converted_.insert(it);
      const VariablePtr named = passed_.contains(it) ? passed_.at(it) : variable(*declaration);
      NodePtr name = finish({.kind = Kind::kVariable, .text = named->name, .type = named->type, .variable = named},
                            it->getSourceRange());
      return named->is_reference ? referent(load(name), named->type->element) : name;
    }
    return referent(unknown(*from, "the use of " + it->getDecl()->getNameAsString() + " as a whole"), type);
  }
  return referent(unknown(*from), type);
}

NodePtr TreeBuilder::load(const NodePtr& object) const {
  return is_object(*object) ? implicit(Kind::kLoad, object, object->type) : object;
}

NodePtr TreeBuilder::address(const clang::Expr* from) {
  const NodePtr target = object(from);
  return implicit(Kind::kAddress, target, pointer_to(target->type));
}

NodePtr TreeBuilder::constant(const clang::Expr& from) {
  Node result{.kind = Kind::kConstant, .type = convert_type(unit_, from.getType())};
  if (const auto* reference = dyn_cast<clang::DeclRefExpr>(&from)) converted_.insert(reference);
  if (const auto* size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(&from); size && !size->isArgumentType()) {
    result.kind = Kind::kUnevaluated;
    result.children = {object(size->getArgumentExpr())};
  }
  clang::Expr::EvalResult folded;
  if (result.type->is_integral() && !from.isValueDependent() && from.EvaluateAsInt(folded, unit_.context()))
    result.value = static_cast<std::int64_t>(folded.Val.getInt().extOrTrunc(64).getZExtValue());
  if (const Span words = unit_.spelling_span(from.getExprLoc())) result.text = words.text();
  if (llvm::isa<clang::ImplicitValueInitExpr>(from)) result.text = kLeftOut;
  if (llvm::isa<clang::SubstNonTypeTemplateParmExpr>(from)) result.text = scope_->text.renamed(result.text);
  return finish(std::move(result), from.getSourceRange());
}

NodePtr TreeBuilder::builtin(const clang::PseudoObjectExpr& from) {
  static const std::map<std::string, Builtin> kBuiltins{{"threadIdx", Builtin::kThreadIdx},
                                                        {"blockIdx", Builtin::kBlockIdx},
                                                        {"blockDim", Builtin::kBlockDim},
                                                        {"gridDim", Builtin::kGridDim}};
  const auto* property = dyn_cast<clang::MSPropertyRefExpr>(from.getSyntacticForm()->IgnoreParens());
  const clang::Expr* base = property ? property->getBaseExpr() : nullptr;
  if (const auto* bound = llvm::dyn_cast_or_null<clang::OpaqueValueExpr>(base)) base = bound->getSourceExpr();
  const auto* reference = base ? dyn_cast<clang::DeclRefExpr>(base->IgnoreParenImpCasts()) : nullptr;
  const auto known = reference ? kBuiltins.find(reference->getDecl()->getNameAsString()) : kBuiltins.end();
  if (known == kBuiltins.end()) return unknown(from);
  converted_.insert(reference);
  const std::string axis = property->getPropertyDecl()->getNameAsString();
  const NodePtr position = finish({.kind = Kind::kBuiltin,
                                   .text = known->first + "." + axis,
                                   .type = unsigned_type(),
                                   .builtin = known->second,
                                   .axis = axis[0] - 'x'},
                                  property->getSourceRange());
  // Clang counts parentheses around a property as part of it.
  return property == from.getSyntacticForm() ? position : expression(Kind::kParen, {position}, from);
}

NodePtr TreeBuilder::cast(const clang::CastExpr& from) {
  const auto* written = dyn_cast<clang::ExplicitCastExpr>(&from);
  switch (from.getCastKind()) {
    case clang::CK_LValueToRValue:
      if (!written) return value(from.getSubExpr());
      break;
    case clang::CK_ArrayToPointerDecay: {
      const NodePtr array = object(from.getSubExpr());
      return implicit(Kind::kAddress, array, pointer_to(array->type->element));
    }
    case clang::CK_DerivedToBase:
    case clang::CK_UncheckedDerivedToBase:
      if (from.getType()->isPointerType() && is_to_first_base(from)) break;
      [[fallthrough]];
    case clang::CK_FunctionToPointerDecay:
    case clang::CK_BaseToDerived: return unknown(from);
    default: break;
  }
  const NodePtr operand = value(from.getSubExpr());
  if (!written) return implicit(Kind::kCast, operand, convert_type(unit_, from.getType()));
  return finish({.kind = Kind::kCast,
                 .children = {operand},
                 .type = written_type(from.getType(), written->getTypeInfoAsWritten())},
                from.getSourceRange());
}

NodePtr TreeBuilder::update(Kind kind, std::string op, Nodes operands, const clang::Expr& from, bool postfix) const {
  const TypePtr type = operands[0]->type;
  return finish({.kind = kind,
                 .children = std::move(operands),
                 .text = std::move(op),
                 .type = type,
                 .traits = type->is_volatile ? kVolatile : 0U,
                 .postfix = postfix},
                from.getSourceRange());
}

NodePtr TreeBuilder::unary(const clang::UnaryOperator& from) {
  const std::string op = clang::UnaryOperator::getOpcodeStr(from.getOpcode()).str();
  const clang::Expr* operand = from.getSubExpr();
  if (from.isIncrementDecrementOp()) return update(Kind::kIncrement, op, {object(operand)}, from, from.isPostfix());
  if (from.getOpcode() == clang::UO_Deref) return load(object(&from));
  if (from.getOpcode() == clang::UO_AddrOf) return expression(Kind::kAddress, {object(operand)}, from);
  return expression(Kind::kUnary, {value(operand)}, from, op);
}

NodePtr TreeBuilder::binary(const clang::BinaryOperator& from) {
  const std::string op = from.getOpcodeStr().str();
  if (from.isPtrMemOp()) return unknown(from);
  if (from.isAssignmentOp()) return update(Kind::kAssign, op, {object(from.getLHS()), value(from.getRHS())}, from);
  return expression(Kind::kBinary, {value(from.getLHS()), value(from.getRHS())}, from, op);
}

NodePtr TreeBuilder::member(const clang::MemberExpr& from) {
  const auto& field = *llvm::cast<clang::FieldDecl>(from.getMemberDecl());
  NodePtr whole = from.isArrow() ? value(from.getBase()) : object(from.getBase());
  if (from.isArrow()) whole = implicit(Kind::kDereference, whole, whole->type->element);

  Type type = *convert_written_type(unit_, field.getType(), field.getTypeSourceInfo(), false);
  type.is_volatile |= from.getType().isVolatileQualified();
  Node result{.kind = Kind::kMember,
              .children = {whole},
              .text = field.getNameAsString(),
              .type = std::make_shared<Type>(type)};
  if (has_offset(&field)) result.value = static_cast<std::int64_t>(unit_.context().getFieldOffset(&field) / 8);
  const NodePtr part = finish(std::move(result), from.getSourceRange());
  return field.getType()->isReferenceType() ? referent(load(part), type.element) : part;
}

NodePtr TreeBuilder::list(const clang::InitListExpr& from) {
  Nodes elements;
  for (const clang::Expr* each : from.inits()) {
    if (each) elements.push_back(each->isGLValue() && !isa<clang::StringLiteral>(each) ? address(each) : value(each));
  }
  const clang::CXXRecordDecl* record = from.getType()->getAsCXXRecordDecl();
  if (record && !from.isTransparent() && record->getNumBases() == 0 &&
      std::ranges::all_of(record->fields(), has_offset) &&
      std::ranges::distance(record->fields()) == std::ssize(elements)) {
    for (const clang::FieldDecl* field : record->fields()) {
      NodePtr& element = elements[field->getFieldIndex()];
      Node placed = *implicit(Kind::kParen, element, element->type);
      placed.value = static_cast<std::int64_t>(unit_.context().getFieldOffset(field) / 8);
      element = std::make_shared<Node>(std::move(placed));
    }
  }
  const clang::Expr* filler = from.getArrayFiller();
  if (filler && !isa<clang::ImplicitValueInitExpr>(filler)) elements.push_back(value_elsewhere(filler));
  return expression(Kind::kList, std::move(elements), from);
}

}  // namespace autotune::rewriter
