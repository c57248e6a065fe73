#include "rewriter/frontend/declarations/interface.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "rewriter/frontend/declarations/closures.h"
#include "rewriter/frontend/parse/attributes.h"

namespace autotune::rewriter {
namespace {

std::string demangled_symbol(const Unit& unit, const clang::NamedDecl& declaration) {
  std::string symbol = clang::ASTNameGenerator(unit.context()).getName(&declaration);
  if (!symbol.starts_with("_Z")) return symbol;
  // nvcc writes a template argument of `nullptr` without the zero.
  for (std::size_t at = 0; (at = symbol.find("LDn0E", at)) != std::string::npos;) symbol.replace(at, 5, "LDnE");
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return plain ? plain.get() : symbol;
}

// Only its name tells a handle from a number.
std::optional<Handle> as_handle(clang::QualType type, std::size_t offset = 0) {
  for (const auto* alias = type->getAs<clang::TypedefType>(); alias;
       alias = alias->desugar()->getAs<clang::TypedefType>()) {
    const llvm::StringRef name = alias->getDecl()->getName();
    if (name == "cudaTextureObject_t" || name == "CUtexObject") return Handle{offset, false};
    if (name == "cudaSurfaceObject_t" || name == "CUsurfObject") return Handle{offset, true};
  }
  return std::nullopt;
}

Scalar scalar_of(const clang::ASTContext& context, clang::QualType type) {
  using Kind = Scalar::Kind;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  Kind kind = Kind::kOther;
  if (type->isIntegralOrEnumerationType())
    kind = type->isUnsignedIntegerOrEnumerationType() ? Kind::kUnsigned : Kind::kSigned;
  if (type->isBooleanType()) kind = Kind::kBool;
  const std::string name = record ? record->getQualifiedNameAsString() : "";
  if (type->isRealFloatingType() || name == "__half" || name == "c10::Half") kind = Kind::kFloat;
  if (name == "__nv_bfloat16" || name == "c10::BFloat16") kind = Kind::kBfloat16;
  if (kind == Kind::kOther) return {};
  return {kind, static_cast<std::size_t>(context.getTypeSizeInChars(type).getQuantity())};
}

struct Part {
  clang::QualType type;
  std::size_t offset;
  std::string name;
};

// The numbers and pointers that an object consists of.
void add_parts(const clang::ASTContext& context, const Part& whole, std::vector<Part>& parts) {
  // Longer arrays are tables. Their first element tells what they hold, and only pointers are listed further.
  constexpr std::size_t kMostListed = 4096;
  const clang::CXXRecordDecl* record = whole.type->getAsCXXRecordDecl();
  if (const clang::ArrayType* array = context.getAsArrayType(whole.type)) {
    const auto* sized = llvm::dyn_cast<clang::ConstantArrayType>(array);
    const std::size_t extent = sized ? sized->getZExtSize() : 1;
    const auto stride = static_cast<std::size_t>(context.getTypeSizeInChars(array->getElementType()).getQuantity());
    const auto first = static_cast<std::ptrdiff_t>(parts.size());
    for (std::size_t index = 0; index < extent; ++index) {
      add_parts(context,
                {array->getElementType(), whole.offset + index * stride, fmt::format("{}[{}]", whole.name, index)},
                parts);
      const auto is_pointer = [](const Part& part) { return part.type->isPointerType() || as_handle(part.type); };
      if (index == 0 && extent > kMostListed && std::none_of(parts.begin() + first, parts.end(), is_pointer)) break;
    }
  } else if (record && record->isLambda()) {
    for (const auto& [variable, type, offset] : layout_of(*record).captures) {
      const std::string name = variable ? variable->getNameAsString() : "this";
      add_parts(context, {type, whole.offset + offset, whole.name + "." + name}, parts);
    }
  } else if (record && record->hasDefinition() && !record->isInvalidDecl() &&
             scalar_of(context, whole.type).bytes == 0) {
    const clang::ASTRecordLayout& layout = context.getASTRecordLayout(record);
    for (const clang::CXXBaseSpecifier& base : record->bases()) {
      if (base.isVirtual()) continue;
      const clang::CharUnits start = layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl());
      add_parts(context, {base.getType(), whole.offset + start.getQuantity(), whole.name}, parts);
    }
    for (const clang::FieldDecl* field : record->fields()) {
      // A bit-field has no bytes of its own.
      const clang::QualType type = field->isBitField() ? context.VoidTy : field->getType();
      const std::string name =
          field->isAnonymousStructOrUnion() ? whole.name : whole.name + "." + field->getNameAsString();
      add_parts(context, {type, whole.offset + context.getFieldOffset(field) / 8, name}, parts);
    }
  } else {
    parts.push_back(whole);
  }
}

class Describer {
 public:
  Describer(const clang::ASTContext& context, KernelInfo& info) : context_(context), info_(info) {}

  Parameter parameter(const clang::ParmVarDecl& from) {
    const std::string name =
        from.getName().empty() ? fmt::format("arg{}", from.getFunctionScopeIndex()) : from.getNameAsString();
    Parameter result{.name = name, .bytes = bytes_of(from.getType())};
    for (const Part& part : parts_of(from.getType(), name)) {
      const Scalar scalar = scalar_of(context_, part.type);
      if (const std::optional<Handle> handle = as_handle(part.type, part.offset)) {
        result.handles.push_back(*handle);
      } else if (scalar.bytes > 0) {
        result.scalars.push_back({part.offset, part.name, scalar});
      }
      if (part.type->isPointerType())
        result.pointers.push_back({part.offset, part.name, contents(part.type->getPointeeType(), part.name)});
    }
    return result;
  }

  Symbol symbol(const clang::VarDecl& from, std::string name) {
    return {.name = std::move(name),
            .constant = from.hasAttr<clang::CUDAConstantAttr>(),
            .contents = contents(from.getType(), from.getNameAsString()),
            .bytes = bytes_of(from.getType())};
  }

 private:
  std::size_t bytes_of(clang::QualType type) const {
    return static_cast<std::size_t>(rewriter::bytes_of(context_, type));
  }

  std::vector<Part> parts_of(clang::QualType type, const std::string& name) {
    std::vector<Part> parts;
    add_parts(context_, {type, 0, name}, parts);
    for (const Part& part : parts) {
      if (as_handle(part.type)) info_.handle_name = part.name;
      if (part.type->isFunctionPointerType())
        info_.replay_obstacle = fmt::format("'{}' is a pointer to a function", part.name);
    }
    return parts;
  }

  Contents contents(clang::QualType type, const std::string& name) {
    const std::size_t position = element(context_.getBaseElementType(type), name);
    return Contents::of(info_.elements, position);
  }

  std::size_t element(clang::QualType type, const std::string& name) {
    const std::vector<Part> parts = parts_of(type, name);
    const std::optional<Handle> own = as_handle(type);
    const auto [known, is_new] = elements_.try_emplace(
        {type->getCanonicalTypeUnqualified().getTypePtr(), own ? std::optional(own->is_surface) : std::nullopt},
        info_.elements.size());
    if (!is_new) return known->second;
    info_.elements.emplace_back();

    Element result{.bytes = std::max<std::size_t>(1, bytes_of(type))};
    if (!parts.empty()) result.scalar = scalar_of(context_, parts[0].type);
    for (const Part& part : parts) {
      if (scalar_of(context_, part.type) != result.scalar) result.scalar = {};
      if (const std::optional<Handle> handle = as_handle(part.type, part.offset)) result.handles.push_back(*handle);
      if (part.type->isPointerType())
        result.pointers.push_back({part.offset, contents(part.type->getPointeeType(), part.name).element});
    }
    info_.elements[known->second] = std::move(result);
    return known->second;
  }

  const clang::ASTContext& context_;
  KernelInfo& info_;
  std::map<std::pair<const clang::Type*, std::optional<bool>>, std::size_t> elements_;  // with the kind of handle
};

}  // namespace

KernelInfo describe_interface(const Unit& unit, const Entry& kernel,
                              const std::vector<const clang::VarDecl*>& symbols) {
  const clang::FunctionDecl& function = *kernel.function;
  KernelInfo info{.name = kernel.name,
                  .base_name = function.getNameAsString(),
                  .signature = demangled_symbol(unit, function),
                  .place = unit.line(function.getLocation()).place(),
                  .replay_obstacle = attribute_obstacles(unit, function).to_run};
  Describer describer(unit.context(), info);
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    info.parameters.push_back(describer.parameter(*parameter));
    // That tells the kernel from the template's other instantiations.
    const clang::CXXRecordDecl* closure = closure_of(parameter->getType());
    if (closure && unit.is_users(closure->getLocation())) info.place = unit.line(closure->getLocation()).place();
  }
  for (const clang::VarDecl* symbol : symbols)
    info.symbols.push_back(describer.symbol(*symbol, demangled_symbol(unit, *symbol)));

  const clang::FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  for (const Entry& other : all_kernels(unit)) {
    if (other.function == &function || (pattern && other.function->getTemplateInstantiationPattern() == pattern))
      info.instantiations.push_back(demangled_symbol(unit, *other.function));
  }
  return info;
}

}  // namespace autotune::rewriter
