#include "rewriter/frontend/types.h"

#include <cctype>

namespace autotune::rewriter {
namespace {

// The user's words for the type at the bottom of the pointers and arrays, and for the arrays' extents.
struct Spelling {
  clang::QualType leaf;
  std::string name;
  std::vector<std::string> extents;
};

Spelling spelling_of(const Unit& unit, clang::TypeLoc written, bool in_function) {
  Spelling spelling;
  for (; written.getNextTypeLoc(); written = written.getNextTypeLoc()) {
    const auto array = written.getAs<clang::ArrayTypeLoc>();
    if (!array || !in_function) continue;
    const Span extent = array.getSizeExpr() ? unit.span(array.getSizeExpr()->getSourceRange()) : Span{};
    spelling.extents.emplace_back(extent ? extent.text() : "");
  }
  const bool is_deduced = written.getAs<clang::AutoTypeLoc>() || written.getAs<clang::DecltypeTypeLoc>();
  const bool is_named = in_function && !is_deduced && !written.getAs<clang::BuiltinTypeLoc>();
  const Span words = unit.span(written.getSourceRange());
  if (words && (is_named || written.getBeginLoc().isMacroID())) {
    spelling.leaf = written.getType();
    spelling.name = words.text();
  }
  return spelling;
}

// float4, int2 and the like: the toolkit's structs of two to four members named from x on.
clang::QualType vector_element(const clang::RecordDecl& record) {
  const bool is_toolkits = record.getASTContext().getSourceManager().isInSystemHeader(record.getLocation());
  if (!is_toolkits || record.field_empty() || record.field_begin()->getName() != "x") return {};
  const llvm::StringRef name = record.getName();
  const clang::QualType element = record.field_begin()->getType();
  const bool is_vector = !name.empty() && name.back() >= '2' && name.back() <= '4' && name != "dim3";
  return is_vector && element->isArithmeticType() ? element : clang::QualType();
}

bool is_plain_record(const clang::CXXRecordDecl& record) {
  return record.hasDefinition() && record.hasTrivialDefaultConstructor() && record.isTriviallyCopyable();
}

// __half2 and __nv_bfloat162 have copy constructors that only copy.
bool is_packed_half(const clang::CXXRecordDecl& record) {
  return record.getName() == "__half2" || record.getName() == "__nv_bfloat162";
}

TypePtr convert(const Unit& unit, clang::QualType from, Spelling spelling) {
  const clang::ASTContext& context = unit.context();
  Type type;
  if (from.isNull() || from->isDependentType() || from->isPlaceholderType()) return std::make_shared<Type>(type);

  if (const clang::ArrayType* array = context.getAsArrayType(from)) {
    std::string extent;
    if (!spelling.extents.empty()) {
      extent = spelling.extents.front();
      spelling.extents.erase(spelling.extents.begin());
    }
    const auto* sized = llvm::dyn_cast<clang::ConstantArrayType>(array);
    return array_of(convert(unit, array->getElementType(), spelling), sized ? sized->getSExtSize() : 0, extent);
  }
  if (from->isPointerType() || from->isReferenceType()) {
    if (from->isPointerType()) spelling.extents.clear();
    type = *pointer_to(convert(unit, from->getPointeeType(), spelling));
  } else {
    const bool is_spelled = !spelling.leaf.isNull() && context.hasSameUnqualifiedType(spelling.leaf, from);
    type.name = is_spelled ? spelling.name : full_name(context, from.getUnqualifiedType());
    const clang::CXXRecordDecl* record = from->getAsCXXRecordDecl();
    if (!from->isIncompleteType() && from->isObjectType() && !(record && record->isInvalidDecl())) {
      type.bytes = context.getTypeSizeInChars(from).getQuantity();
      type.alignment = context.getTypeAlignInChars(from).getQuantity();
    }
    if (record) {
      type.kind = Type::Kind::kRecord;
      type.is_plain = is_plain_record(*record) || is_packed_half(*record);
      if (const clang::QualType element = vector_element(*record); !element.isNull()) {
        type.element = convert(unit, element, {});
        type.extent = std::distance(record->field_begin(), record->field_end());
      }
    } else if (from->isIntegralOrEnumerationType() || from->isRealFloatingType()) {
      type.kind = from->isBooleanType()        ? Type::Kind::kBool
                  : from->isRealFloatingType() ? Type::Kind::kFloat
                                               : Type::Kind::kInteger;
      type.is_signed = !from->isUnsignedIntegerOrEnumerationType();
      type.is_plain = true;
    }
  }
  type.is_const = from.isConstQualified();
  type.is_volatile = from.isVolatileQualified();
  type.is_restrict = from.isRestrictQualified();
  return std::make_shared<Type>(std::move(type));
}

}  // namespace

clang::PrintingPolicy printing_policy(const clang::ASTContext& context) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  return policy;
}

std::string full_name(const clang::ASTContext& context, clang::QualType type) {
  return clang::TypeName::getFullyQualifiedName(type, context, printing_policy(context));
}

TypePtr convert_type(const Unit& unit, clang::QualType type) { return convert(unit, type, {}); }

TypePtr convert_written_type(const Unit& unit, clang::QualType type, const clang::TypeSourceInfo* written,
                             bool in_function) {
  return convert(unit, type, written ? spelling_of(unit, written->getTypeLoc(), in_function) : Spelling{});
}

}  // namespace autotune::rewriter
