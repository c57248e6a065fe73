#include "rewriter/frontend/declarations/types.h"

#include <llvm/ADT/StringExtras.h>

#include <cctype>
#include <optional>
#include <utility>

#include "rewriter/frontend/declarations/closures.h"

namespace autotune::rewriter {
namespace {

// The user's words for the type at the bottom of the pointers and arrays, and for the arrays' extents.
struct Spelling {
  clang::QualType leaf;
  std::string name;
  bool is_macro = false;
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
    spelling.is_macro = written.getBeginLoc().isMacroID();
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

// A member that is constant or a reference takes away the default constructor and the assignment.
bool has_fixed_member(const clang::CXXRecordDecl& record) {
  const auto is_fixed = [&](clang::QualType type) {
    const clang::QualType element = record.getASTContext().getBaseElementType(type);
    const clang::CXXRecordDecl* inner = element->getAsCXXRecordDecl();
    return element.isConstQualified() || element->isReferenceType() ||
           (inner && inner->hasDefinition() && has_fixed_member(*inner));
  };
  return llvm::any_of(record.fields(), [&](const clang::FieldDecl* field) { return is_fixed(field->getType()); }) ||
         llvm::any_of(record.bases(), [&](const clang::CXXBaseSpecifier& base) { return is_fixed(base.getType()); });
}

bool is_plain_record(const clang::CXXRecordDecl& record) {
  return record.hasDefinition() && record.hasTrivialDefaultConstructor() && record.isTriviallyCopyable() &&
         !has_fixed_member(record);
}

bool is_list_of_numbers(const clang::CXXRecordDecl& record) {
  return is_plain_record(record) && record.isAggregate() && !record.isUnion() && !record.isInvalidDecl() &&
         record.getNumBases() == 0 && llvm::all_of(record.fields(), [](const clang::FieldDecl* field) {
           return !field->isBitField() && field->getType()->isBuiltinType() && field->getType()->isArithmeticType() &&
                  !field->getType().getCanonicalType().hasQualifiers();
         });
}

// __half2 and __nv_bfloat162 have copy constructors that only copy.
bool is_packed_half(const clang::CXXRecordDecl& record) {
  return record.getName() == "__half2" || record.getName() == "__nv_bfloat162";
}

const clang::NamedDecl* declaration_of(const clang::Type& type) {
  if (const auto* alias = llvm::dyn_cast<clang::TypedefType>(&type)) return alias->getDecl();
  return llvm::isa<clang::TagType>(type) ? type.getAsTagDecl() : nullptr;
}

bool has_standard_name(const Unit& unit, const clang::Type& type) {
  const clang::NamedDecl* named = declaration_of(type);
  return named
             ? !unit.is_users(named->getLocation()) && named->getDeclContext()->getRedeclContext()->isTranslationUnit()
             : llvm::isa<clang::BuiltinType>(type);
}

// Whether its function declares its name twice, so that an inner block may mean another thing by it.
bool has_local_rival(const clang::NamedDecl* declaration) {
  const clang::DeclContext* function = declaration ? declaration->getDeclContext() : nullptr;
  return function && function->isFunctionOrMethod() && llvm::any_of(function->decls(), [&](const clang::Decl* each) {
           const auto* named = llvm::dyn_cast<clang::NamedDecl>(each);
           return named && named->getCanonicalDecl() != declaration->getCanonicalDecl() &&
                  declaration->getIdentifier() && named->getIdentifier() == declaration->getIdentifier();
         });
}

bool can_be_named(const clang::NamedDecl& declaration) {
  const auto* tag = llvm::dyn_cast<clang::TagDecl>(&declaration);
  const auto* owner = llvm::dyn_cast<clang::TagDecl>(declaration.getDeclContext());
  return (!tag || tag->hasNameForLinkage()) &&
         (!owner || (declaration.getAccess() == clang::AS_public && can_be_named(*owner)));
}

// In words that mean the type wherever a step declares a variable of it. Nothing if there are none.
std::optional<std::string> name_anywhere(const Unit& unit, clang::QualType type) {
  const clang::NamedDecl* named = declaration_of(*type);
  const bool stands_for_another =
      llvm::isa<clang::PredefinedSugarType, clang::AutoType, clang::DecltypeType, clang::SubstTemplateTypeParmType>(
          type) &&
      type.getSingleStepDesugaredType(unit.context()) != type;
  if (stands_for_another || (named && !can_be_named(*named)) || has_local_rival(named)) {
    if (llvm::isa<clang::TagType>(type)) return std::nullopt;
    return name_anywhere(unit, type.getSingleStepDesugaredType(unit.context()).getUnqualifiedType());
  }
  const std::string name = full_name(unit.context(), type);
  const bool may_be_hidden =
      named && !named->getParentFunctionOrMethod() && unit.may_hide(name.substr(0, name.find_first_of(":<")));
  return may_be_hidden ? "::" + name : name;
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
    const bool is_spelled = !spelling.leaf.isNull() && context.hasSameUnqualifiedType(spelling.leaf, from) &&
                            !has_local_rival(declaration_of(*spelling.leaf));
    const std::optional<std::string> own = name_anywhere(unit, from.getUnqualifiedType());
    const bool keeps_words = is_spelled && (spelling.is_macro || own != "::" + spelling.name);
    type.name = keeps_words ? spelling.name : own.value_or("");
    type.is_enum = from->isEnumeralType();
    type.has_standard_name = !(is_spelled && spelling.is_macro) && has_standard_name(unit, *from);
    const clang::CXXRecordDecl* record = from->getAsCXXRecordDecl();
    if (!from->isIncompleteType() && from->isObjectType() && !(record && record->isInvalidDecl())) {
      type.bytes = bytes_of(context, from);
      type.alignment = context.getTypeAlignInChars(from).getQuantity();
    }
    if (record) {
      type.kind = Type::Kind::kRecord;
      type.is_plain = (is_plain_record(*record) && !record->isLambda()) || is_packed_half(*record);
      if (is_list_of_numbers(*record)) {
        for (const clang::FieldDecl* field : record->fields()) {
          type.members.push_back({field->getNameAsString(), convert(unit, field->getType().getCanonicalType(), {}),
                                  static_cast<std::int64_t>(context.getFieldOffset(field) / 8)});
        }
      }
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

using Arguments = llvm::ArrayRef<clang::TemplateArgument>;

// The template that a declaration is an instance of, if any, and with which arguments.
std::pair<const clang::TemplateDecl*, Arguments> instance_of(const clang::Decl& declaration) {
  if (const auto* it = llvm::dyn_cast<clang::FunctionDecl>(&declaration); it && it->getPrimaryTemplate())
    return {it->getPrimaryTemplate(), it->getTemplateSpecializationArgs()->asArray()};
  if (const auto* it = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration))
    return {it->getSpecializedTemplate(), it->getTemplateArgs().asArray()};
  if (const auto* it = llvm::dyn_cast<clang::VarTemplateSpecializationDecl>(&declaration))
    return {it->getSpecializedTemplate(), it->getTemplateArgs().asArray()};
  return {};
}

// At the bottom of the pointers, references and arrays.
clang::QualType core_of(clang::QualType type) {
  const clang::Type* core = type.getCanonicalType().getNonReferenceType().getTypePtr();
  while (core->isPointerType() || core->isArrayType()) core = core->getPointeeOrArrayElementType();
  return {core, 0};
}

bool is_deduced(const clang::TemplateDecl& pattern, std::size_t index) {
  const auto* value = llvm::dyn_cast<clang::NonTypeTemplateParmDecl>(pattern.getTemplateParameters()->getParam(index));
  return value && value->getType()->getContainedDeducedType();
}

bool is_misprinted(clang::QualType type);

bool is_misprinted(const clang::TemplateArgument& argument) {
  if (argument.getKind() == clang::TemplateArgument::Pack)
    return llvm::any_of(argument.pack_elements(), [](const auto& each) { return is_misprinted(each); });
  return argument.getKind() == clang::TemplateArgument::Declaration ||
         (argument.getKind() == clang::TemplateArgument::Type && is_misprinted(argument.getAsType()));
}

// Clang prints a function or a variable among template arguments without its own arguments, and a value for `auto`
// without all of its type. Either may then name another instance: `Mix<&step>` for `Mix<&step<256>>`. A closure
// is printed as its place in a file.
bool is_misprinted(clang::QualType type) {
  if (const clang::CXXRecordDecl* closure = closure_of(core_of(type))) return is_extended(*closure);
  for (const clang::DeclContext* scope = core_of(type)->getAsTagDecl(); scope; scope = scope->getParent()) {
    const auto [pattern, arguments] = instance_of(*llvm::cast<clang::Decl>(scope));
    for (std::size_t index = 0; index < arguments.size(); ++index)
      if (is_misprinted(arguments[index]) || is_deduced(*pattern, index)) return true;
  }
  return false;
}

std::string canonical_name(const clang::ASTContext& context, clang::QualType type) {
  std::string name = type.getCanonicalType().getAsString(printing_policy(context));
  if (!is_misprinted(type)) return name;
  const std::string core = core_of(type).getAsString(printing_policy(context));
  const std::size_t at = name.find(core);
  return at == std::string::npos ? name : name.replace(at, core.size(), full_name(*core_of(type)->getAsTagDecl()));
}

std::string printed(const clang::ASTContext& context, const clang::TemplateArgument& argument) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  argument.print(printing_policy(context), stream, true);
  return text;
}

std::string argument_name(const clang::ASTContext& context, const clang::TemplateArgument& argument, bool is_deduced) {
  const auto with_type = [&](const std::string& value) {
    return fmt::format("static_cast<{}>({})", canonical_name(context, argument.getNonTypeTemplateArgumentType()),
                       value);
  };
  switch (argument.getKind()) {
    case clang::TemplateArgument::Type: return canonical_name(context, argument.getAsType());
    case clang::TemplateArgument::NullPtr:
      return is_deduced && !argument.getNullPtrType()->isNullPtrType() ? with_type("nullptr") : "nullptr";
    case clang::TemplateArgument::Declaration: {
      const clang::ValueDecl& named = *argument.getAsDecl();
      if (llvm::isa<clang::TemplateParamObjectDecl>(named)) break;
      const std::string name = (printed(context, argument).starts_with('&') ? "&" : "") + full_name(named);
      const bool is_overloaded =
          !named.getDeclContext()->getRedeclContext()->lookup(named.getDeclName()).isSingleResult();
      return is_deduced && is_overloaded ? with_type(name) : name;
    }
    case clang::TemplateArgument::Integral: {
      const clang::QualType type = argument.getIntegralType();
      llvm::APSInt value = argument.getAsIntegral();
      if (type->isEnumeralType() && is_misprinted(type)) return with_type(llvm::toString(value, 10));
      // The least number has no literal of its own type.
      const bool needs_own_type = value.getBitWidth() > 32 || (is_deduced && value.getBitWidth() == 32);
      if (needs_own_type && !type->isEnumeralType() && value.isSigned() && value.isMinSignedValue())
        return printed(context, {context, ++value, type}) + " - 1";
      break;
    }
    default: break;
  }
  return printed(context, argument);
}

}  // namespace

clang::PrintingPolicy printing_policy(const clang::ASTContext& context) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  return policy;
}

std::string full_name(const clang::ASTContext& context, clang::QualType type) {
  if (is_misprinted(type)) return canonical_name(context, type);
  return clang::TypeName::getFullyQualifiedName(type, context, printing_policy(context));
}

std::string full_name(const clang::NamedDecl& declaration) {
  const clang::ASTContext& context = declaration.getASTContext();
  std::string name;
  if (const auto* closure = llvm::dyn_cast<clang::CXXRecordDecl>(&declaration); closure && is_extended(*closure)) {
    for (const clang::DeclContext* scope = closure->getParent(); scope; scope = scope->getParent()) {
      const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope);
      if (space && !space->isAnonymousNamespace()) name.insert(0, space->getNameAsString() + "::");
    }
    return name + closure_name(*closure);
  }
  if (const auto* owner = llvm::dyn_cast<clang::TagDecl>(declaration.getDeclContext());
      owner && owner->getIdentifier()) {
    name = full_name(*owner) + "::" + declaration.getNameAsString();
  } else {
    llvm::raw_string_ostream stream(name);
    declaration.printQualifiedName(stream, printing_policy(context));
  }
  const auto [pattern, arguments] = instance_of(declaration);
  if (!pattern) return name;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const bool is_pack = arguments[index].getKind() == clang::TemplateArgument::Pack;
    for (const clang::TemplateArgument& each : is_pack ? arguments[index].pack_elements() : arguments.slice(index, 1))
      names.push_back(argument_name(context, each, is_deduced(*pattern, index)));
  }
  return fmt::format("{}<{}>", name, fmt::join(names, ", "));
}

TypePtr convert_type(const Unit& unit, clang::QualType type) { return convert(unit, type, {}); }

TypePtr convert_written_type(const Unit& unit, clang::QualType type, const clang::TypeSourceInfo* written,
                             bool in_function, const std::function<std::string(std::string)>& reworded) {
  Spelling spelling = written ? spelling_of(unit, written->getTypeLoc(), in_function) : Spelling{};
  if (reworded) {
    spelling.name = reworded(spelling.name);
    for (std::string& extent : spelling.extents) extent = reworded(extent);
  }
  return convert(unit, type, spelling);
}

}  // namespace autotune::rewriter
