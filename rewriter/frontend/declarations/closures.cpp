#include "rewriter/frontend/declarations/closures.h"

#include <clang/AST/ASTLambda.h>

#include <algorithm>
#include <cctype>

#include "rewriter/frontend/declarations/types.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

template <class Attribute>
bool has_written(const clang::FunctionDecl& function) {
  const auto* attribute = function.getAttr<Attribute>();
  return attribute && !attribute->isImplicit();
}

// Clang lets every lambda run on the device, and nvcc only one that says so.
bool says_device(const clang::CXXRecordDecl& closure) {
  return has_written<clang::CUDADeviceAttr>(*closure.getLambdaCallOperator());
}

void add_device_lambdas(const clang::DeclContext& scope, std::vector<clang::SourceLocation>& places) {
  for (const clang::Decl* each : scope.decls()) {
    const auto* record = dyn_cast<clang::CXXRecordDecl>(each);
    if (!record || !record->isLambda()) continue;
    if (!says_device(*record)) {
      add_device_lambdas(*record->getLambdaCallOperator(), places);
    } else if (!llvm::is_contained(places, record->getLocation())) {
      places.push_back(record->getLocation());
    }
  }
}

// With `[=]`, nvcc captures each outer variable in the order of first mention. That includes a constant, except where
// the language needs one.
class NvccCaptures : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  NvccCaptures(const clang::CXXRecordDecl& closure, ClosureLayout& layout) : closure_(closure), layout_(layout) {}

  bool VisitDeclRefExpr(const clang::DeclRefExpr* it) override {
    const auto* named = dyn_cast<clang::VarDecl>(it->getDecl());
    if (named && named->hasLocalStorage() && !closure_.Encloses(named->getDeclContext()) && !layout_.find(named) &&
        it->isNonOdrUse() != clang::NOUR_Unevaluated)
      layout_.captures.push_back({named, named->getType().getNonReferenceType()});
    return true;
  }
  bool TraverseTypeLoc(clang::TypeLoc /*type*/, bool /*with_qualifier*/) override { return true; }
  bool TraverseTemplateArgumentLoc(const clang::TemplateArgumentLoc& /*argument*/) override { return true; }
  bool TraverseAttr(const clang::Attr* /*attribute*/) override { return true; }
  bool TraverseStaticAssertDecl(const clang::StaticAssertDecl* /*assertion*/) override { return true; }
  bool TraverseEnumDecl(const clang::EnumDecl* /*enumeration*/) override { return true; }
  bool TraverseCaseStmt(const clang::CaseStmt* it) override { return TraverseStmt(it->getSubStmt()); }
  bool TraverseVarDecl(const clang::VarDecl* it) override {
    return it->isConstexpr() || clang::ConstDynamicRecursiveASTVisitor::TraverseVarDecl(it);
  }

 private:
  const clang::CXXRecordDecl& closure_;
  ClosureLayout& layout_;
};

}  // namespace

const clang::CXXRecordDecl* closure_of(clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record && record->isLambda() ? record : nullptr;
}

const clang::FunctionDecl* owner_of(const clang::Decl& declaration) {
  const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(declaration.getParentFunctionOrMethod());
  return function && clang::isLambdaCallOperator(function) ? owner_of(*function) : function;
}

bool is_extended(const clang::CXXRecordDecl& closure) {
  const clang::FunctionDecl* owner = closure.isLambda() ? owner_of(closure) : nullptr;
  return owner && says_device(closure) && !is_in_extended_lambda(closure) && !owner->hasAttr<clang::CUDAGlobalAttr>() &&
         (!owner->hasAttr<clang::CUDADeviceAttr>() || owner->hasAttr<clang::CUDAHostAttr>());
}

bool is_in_extended_lambda(const clang::Decl& declaration) {
  for (const clang::DeclContext* scope = declaration.getDeclContext(); scope; scope = scope->getParent())
    if (const auto* record = dyn_cast<clang::CXXRecordDecl>(scope); record && is_extended(*record)) return true;
  return false;
}

clang::SourceRange range_of(const clang::CXXRecordDecl& closure) {
  return {closure.getLocation(), closure.getLambdaCallOperator()->getEndLoc()};
}

std::string closure_name(const clang::CXXRecordDecl& closure) {
  const clang::FunctionDecl& owner = *owner_of(closure);
  std::vector<clang::SourceLocation> places;
  add_device_lambdas(owner, places);

  std::string words = full_name(owner);
  if (const auto* space = dyn_cast<clang::NamespaceDecl>(owner.getEnclosingNamespaceContext()))
    if (const std::string scope = full_name(*space) + "::"; words.starts_with(scope)) words.erase(0, scope.size());
  std::string name;
  for (const char letter : words + " ") {
    const bool is_kept = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
    if (is_kept || !name.ends_with('_')) name += is_kept ? letter : '_';
  }
  return fmt::format("{}lambda{}", name, llvm::find(places, closure.getLocation()) - places.begin() + 1);
}

const ClosureLayout::Capture* ClosureLayout::find(const clang::ValueDecl* variable) const {
  const auto found = std::ranges::find(captures, variable, &Capture::variable);
  return found == captures.end() ? nullptr : &*found;
}

ClosureLayout layout_of(const clang::CXXRecordDecl& closure) {
  const clang::ASTContext& context = closure.getASTContext();
  const bool is_nvccs = is_extended(closure);
  ClosureLayout layout;
  auto field = closure.field_begin();
  for (const clang::LambdaCapture& capture : closure.captures()) {
    if (field == closure.field_end()) break;
    const clang::QualType type = (field++)->getType();
    if (capture.isExplicit() || !is_nvccs || capture.capturesThis())
      layout.captures.push_back({capture.capturesVariable() ? capture.getCapturedVar() : nullptr, type});
  }
  if (is_nvccs && closure.getLambdaCaptureDefault() == clang::LCD_ByCopy)
    NvccCaptures(closure, layout).TraverseStmt(closure.getLambdaCallOperator()->getBody());
  layout.has_host_pointer = is_nvccs && has_written<clang::CUDAHostAttr>(*closure.getLambdaCallOperator());

  const auto place = [&](clang::QualType type) {
    if (type->isReferenceType() || type->isIncompleteType() || type->isDependentType()) type = context.VoidPtrTy;
    const clang::CXXRecordDecl* inner = closure_of(type);
    const std::int64_t alignment =
        inner ? layout_of(*inner).alignment : context.getTypeAlignInChars(type).getQuantity();
    const auto offset = static_cast<std::int64_t>(llvm::alignTo(layout.bytes, alignment));
    layout.bytes = offset + bytes_of(context, type);
    layout.alignment = std::max(layout.alignment, alignment);
    return offset;
  };
  for (ClosureLayout::Capture& capture : layout.captures) capture.offset = place(capture.type);
  if (layout.has_host_pointer) place(context.VoidPtrTy);
  layout.bytes = std::max<std::int64_t>(1, static_cast<std::int64_t>(llvm::alignTo(layout.bytes, layout.alignment)));
  return layout;
}

std::int64_t bytes_of(const clang::ASTContext& context, clang::QualType type) {
  if (type->isIncompleteType() || !type->isObjectType()) return 0;
  const clang::CXXRecordDecl* closure = closure_of(type);
  return closure ? layout_of(*closure).bytes : context.getTypeSizeInChars(type).getQuantity();
}

}  // namespace autotune::rewriter
