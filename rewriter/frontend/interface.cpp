#include "rewriter/frontend/interface.h"

#include <cxxabi.h>

#include <cstdlib>
#include <set>

namespace autotune::rewriter {
namespace {

std::string demangled_symbol(const Unit& unit, const clang::NamedDecl& declaration) {
  std::string symbol = clang::ASTNameGenerator(unit.context()).getName(&declaration);
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return plain ? plain.get() : symbol;
}

bool is_texture_or_surface(clang::QualType type) {
  for (const auto* alias = type->getAs<clang::TypedefType>(); alias;
       alias = alias->desugar()->getAs<clang::TypedefType>())
    if (alias->getDecl()->getName() == "cudaTextureObject_t" || alias->getDecl()->getName() == "cudaSurfaceObject_t")
      return true;
  return false;
}

// Calls `handle` with each scalar inside an object: its type, offset and name. Of an array without pointers, only
// the first element is visited.
using Visitor = std::function<void(clang::QualType, std::size_t, const std::string&)>;
void for_each_scalar(const clang::ASTContext& context, clang::QualType type, std::size_t offset,
                     const std::string& name, const Visitor& handle) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (const clang::ArrayType* array = context.getAsArrayType(type)) {
    const auto* sized = llvm::dyn_cast<clang::ConstantArrayType>(array);
    const auto stride = static_cast<std::size_t>(context.getTypeSizeInChars(array->getElementType()).getQuantity());
    bool has_pointer = true;
    for (std::size_t index = 0; has_pointer && index < (sized ? sized->getZExtSize() : 1); ++index) {
      has_pointer = false;
      for_each_scalar(context, array->getElementType(), offset + index * stride, fmt::format("{}[{}]", name, index),
                      [&](clang::QualType scalar, std::size_t where, const std::string& path) {
                        has_pointer |= scalar->isPointerType();
                        handle(scalar, where, path);
                      });
    }
  } else if (record && record->hasDefinition() && !record->isInvalidDecl() && record->getName() != "__half") {
    const clang::ASTRecordLayout& layout = context.getASTRecordLayout(record);
    for (const clang::CXXBaseSpecifier& base : record->bases()) {
      if (base.isVirtual()) continue;
      const clang::CharUnits start = layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl());
      for_each_scalar(context, base.getType(), offset + start.getQuantity(), name, handle);
    }
    for (const clang::FieldDecl* field : record->fields()) {
      for_each_scalar(context, field->getType(), offset + context.getFieldOffset(field) / 8,
                      name + "." + field->getNameAsString(), handle);
    }
  } else {
    handle(type, offset, name);
  }
}

Contents contents_of(const clang::ASTContext& context, clang::QualType type, const std::string& name,
                     KernelInfo& info) {
  std::set<int> widths;
  for_each_scalar(context, type, 0, name, [&](clang::QualType scalar, std::size_t, const std::string&) {
    const clang::CXXRecordDecl* record = scalar->getAsCXXRecordDecl();
    const bool is_float = scalar->isRealFloatingType() || (record && record->getName() == "__half");
    widths.insert(is_float ? static_cast<int>(context.getTypeSizeInChars(scalar).getQuantity()) : 0);
    if (scalar->isPointerType()) info.replay_obstacle = fmt::format("the memory of '{}' holds pointers", name);
    if (is_texture_or_surface(scalar)) info.replay_obstacle = fmt::format("'{}' holds a texture or a surface", name);
  });
  return {.float_bytes = widths.size() == 1 ? *widths.begin() : 0};
}

Parameter describe_parameter(const clang::ASTContext& context, const clang::ParmVarDecl& from, KernelInfo& info) {
  Parameter parameter{.name = from.getNameAsString(),
                      .bytes = static_cast<std::size_t>(context.getTypeSizeInChars(from.getType()).getQuantity())};
  for_each_scalar(
      context, from.getType(), 0, parameter.name,
      [&](clang::QualType scalar, std::size_t offset, const std::string& name) {
        if (is_texture_or_surface(scalar)) info.replay_obstacle = fmt::format("'{}' is a texture or a surface", name);
        if (scalar->isFunctionPointerType()) {
          info.replay_obstacle = fmt::format("'{}' is a pointer to a function", name);
        } else if (scalar->isPointerType()) {
          parameter.pointers.push_back({offset, name, contents_of(context, scalar->getPointeeType(), name, info)});
        }
      });
  return parameter;
}

}  // namespace

KernelInfo describe_interface(const Unit& unit, const Entry& kernel) {
  const clang::FunctionDecl& function = *kernel.function;
  KernelInfo info{.name = kernel.name,
                  .base_name = function.getNameAsString(),
                  .signature = demangled_symbol(unit, function),
                  .place = unit.line(function.getLocation()).place()};
  for (const clang::ParmVarDecl* parameter : function.parameters())
    info.parameters.push_back(describe_parameter(unit.context(), *parameter, info));

  const clang::FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  for (const Entry& other : all_kernels(unit)) {
    if (other.function == &function || (pattern && other.function->getTemplateInstantiationPattern() == pattern))
      info.instantiations.push_back(demangled_symbol(unit, *other.function));
  }
  return info;
}

Symbol describe_symbol(const Unit& unit, const clang::VarDecl& symbol, KernelInfo& info) {
  return {.name = demangled_symbol(unit, symbol),
          .constant = symbol.hasAttr<clang::CUDAConstantAttr>(),
          .contents = contents_of(unit.context(), symbol.getType(), symbol.getNameAsString(), info)};
}

}  // namespace autotune::rewriter
