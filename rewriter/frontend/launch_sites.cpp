#include "rewriter/frontend/launch_sites.h"

#include <optional>

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

// Takes a variable for its initial value. The result only steers the static model, so it may be a guess.
std::optional<Dim3> likely_shape(const clang::ASTContext& context, const clang::Expr* from, int depth = 0) {
  constexpr int kDeepest = 16;
  from = from->IgnoreParenCasts()->IgnoreImplicit();
  if (from->isValueDependent() || depth > kDeepest) return std::nullopt;
  clang::Expr::EvalResult folded;
  if (from->getType()->isIntegerType() && from->EvaluateAsInt(folded, context))
    return Dim3{static_cast<unsigned>(folded.Val.getInt().getLimitedValue())};
  if (const auto* reference = dyn_cast<clang::DeclRefExpr>(from)) {
    const auto* variable = dyn_cast<clang::VarDecl>(reference->getDecl());
    return variable && variable->getInit() ? likely_shape(context, variable->getInit(), depth + 1) : std::nullopt;
  }
  const auto* constructed = dyn_cast<clang::CXXConstructExpr>(from);
  if (!constructed || constructed->getNumArgs() == 0 || constructed->getArg(0)->isDefaultArgument())
    return std::nullopt;
  if (constructed->getNumArgs() != 3) return likely_shape(context, constructed->getArg(0), depth + 1);
  Dim3 shape;
  for (int axis = 0; axis < 3; ++axis) {
    const std::optional<Dim3> extent = likely_shape(context, constructed->getArg(axis), depth + 1);
    if (!extent) return std::nullopt;
    shape[axis] = extent->x;
  }
  return shape;
}

class SiteFinder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  SiteFinder(const Unit& unit, const clang::FunctionDecl& kernel, Definition& definition, KernelInfo& info)
      : unit_(unit), kernel_(kernel), definition_(definition), info_(info) {}

  void search(const clang::Decl& declaration) {
    const clang::FunctionDecl* function = declaration.getAsFunction();
    is_device_code_ =
        function && (function->hasAttr<clang::CUDAGlobalAttr>() || function->hasAttr<clang::CUDADeviceAttr>());
    TraverseDecl(&declaration);
  }

  bool VisitCallExpr(const clang::CallExpr* call) override {
    const Span callee = unit_.spelling_span(call->getCallee()->getExprLoc());
    if (callee && callee.text().starts_with("cudaFuncSet")) definition_.attributes_are_set = true;
    return true;
  }

  bool VisitCUDAKernelCallExpr(const clang::CUDAKernelCallExpr* launch) override {
    const clang::SourceLocation name = name_of_kernel(launch->getCallee()->IgnoreImplicit());
    if (name.isInvalid()) return true;
    const clang::CallExpr& settings = *launch->getConfig();
    int given = 0;
    for (const clang::Expr* setting : settings.arguments()) given += !setting->isDefaultArgument();
    if (given < 2) return true;

    constexpr std::uint64_t kLargestBlock = 1024;
    const std::optional<Dim3> block = likely_shape(unit_.context(), settings.getArg(1));
    if (!info_.block && block && block->volume() > 0 && block->volume() <= kLargestBlock) info_.block = block;
    const clang::Expr* bytes = given > 2 ? settings.getArg(2)->IgnoreParenImpCasts() : nullptr;
    const auto* literal = llvm::dyn_cast_or_null<clang::IntegerLiteral>(bytes);
    if (bytes && !(literal && literal->getValue() == 0)) info_.uses_dynamic_shared = true;

    if (!is_device_code_) add_site(*launch, name, given);
    return true;
  }

 private:
  bool is_kernel(const clang::NamedDecl* found) const {
    // A using-declaration would not bring the host function along.
    if (llvm::isa<clang::UsingShadowDecl>(found)) return false;
    const clang::FunctionDecl* function = found->getAsFunction();
    if (function && function->getPrimaryTemplate()) function = function->getPrimaryTemplate()->getTemplatedDecl();
    return function && function->getCanonicalDecl() == kernel_.getCanonicalDecl();
  }

  clang::SourceLocation name_of_kernel(const clang::Expr* callee) const {
    if (const auto* resolved = dyn_cast<clang::DeclRefExpr>(callee); resolved && is_kernel(resolved->getFoundDecl()))
      return resolved->getLocation();
    const auto* dependent = dyn_cast<clang::UnresolvedLookupExpr>(callee);
    if (dependent && dependent->getNumDecls() == 1 && is_kernel(*dependent->decls_begin()))
      return dependent->getNameLoc();
    return {};
  }

  void add_site(const clang::CUDAKernelCallExpr& launch, clang::SourceLocation name, int settings) {
    const clang::SourceLocation close = launch.getConfig()->getRParenLoc();
    if (name.isMacroID() || close.isMacroID()) return;
    LaunchSite site{.name = unit_.span(name),
                    .settings = settings,
                    .precedes_definition = unit_.sources().isBeforeInTranslationUnit(name, kernel_.getEndLoc())};
    const Span callee = unit_.span(launch.getCallee()->getSourceRange());
    const Span closing = unit_.span(close);
    if (!site.name || !callee || !closing) return;
    const Unit::Token opening = unit_.token_after(callee);
    const Unit::Token parenthesis = unit_.token_after(closing);
    if (opening.span.text() != "<<<" || closing.text() != ">>>" || parenthesis.kind != clang::tok::l_paren) return;
    site.opening = {callee.file, callee.end, opening.span.end};
    site.closing = {closing.file, closing.begin, parenthesis.span.end};
    site.has_arguments = unit_.token_after(parenthesis.span).kind != clang::tok::r_paren;

    const Span& prototype = definition_.prototype;
    const bool is_declared = prototype && prototype.file == site.name.file && prototype.end <= site.name.begin;
    if (!site.precedes_definition || is_declared) definition_.sites.push_back(site);
  }

  const Unit& unit_;
  const clang::FunctionDecl& kernel_;
  Definition& definition_;
  KernelInfo& info_;
  bool is_device_code_ = false;
};

}  // namespace

void find_launch_sites(const Unit& unit, const clang::FunctionDecl& kernel, Definition& definition, KernelInfo& info) {
  SiteFinder finder(unit, kernel, definition, info);
  for (const clang::Decl* declaration : unit.declarations()) finder.search(*declaration);
}

}  // namespace autotune::rewriter
