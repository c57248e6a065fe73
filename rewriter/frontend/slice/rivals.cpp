#include "rewriter/frontend/slice/rivals.h"

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/slice/omissions.h"
#include "rewriter/installed_package.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

// Null unless the declaration is an explicit or partial specialisation.
const clang::Decl* specialized_template(const clang::Decl& declaration) {
  if (const auto* it = dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration))
    return it->isExplicitSpecialization() ? it->getSpecializedTemplate() : nullptr;
  if (const auto* it = dyn_cast<clang::VarTemplateSpecializationDecl>(&declaration))
    return it->isExplicitSpecialization() ? it->getSpecializedTemplate() : nullptr;
  return nullptr;
}

}  // namespace

Rivals::Rivals(const Unit& unit, const clang::FunctionDecl& kernel) {
  for (const clang::Decl* each : unit.declarations()) {
    const SourceFile* file = unit.expansion_span(each->getLocation()).file;
    if (!file || is_of_other_package(file->path, unit.main_file().path) ||
        !is_before(unit, each->getLocation(), as_written(kernel).getEndLoc()))
      continue;
    const clang::FunctionDecl* function = each->getAsFunction();
    if (function && !is_host_only(*function) && !function->hasAttr<clang::CUDAGlobalAttr>() &&
        (!function->isCXXClassMember() ||
         function->getTemplateSpecializationKind() == clang::TSK_ExplicitSpecialization))
      functions_.emplace(function->getNameAsString(), function);
    if (const clang::Decl* pattern = specialized_template(*each))
      specializations_.emplace(pattern->getCanonicalDecl(), each);
  }
}

std::vector<const clang::Decl*> Rivals::of(const clang::Decl& chosen) const {
  std::vector<const clang::Decl*> found;
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&chosen)) {
    for (auto [each, end] = functions_.equal_range(function->getNameAsString()); each != end; ++each)
      if (each->second->getCanonicalDecl() != function->getCanonicalDecl()) found.push_back(each->second);
  }
  for (auto [each, end] = specializations_.equal_range(chosen.getCanonicalDecl()); each != end; ++each)
    found.push_back(each->second);
  return found;
}

const clang::ASTTemplateArgumentListInfo* specialized_arguments(const clang::Decl& declaration) {
  if (const auto* it = dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration))
    return it->getTemplateArgsAsWritten();
  const auto* function = dyn_cast<clang::FunctionDecl>(&declaration);
  return function ? function->getTemplateSpecializationArgsAsWritten() : nullptr;
}

}  // namespace autotune::rewriter
