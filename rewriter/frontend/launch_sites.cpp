#include "rewriter/frontend/launch_sites.h"

#include <algorithm>
#include <optional>
#include <utility>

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

void collect_variables(const clang::Stmt* from, std::set<const clang::Decl*>& variables) {
  if (!from) return;
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(from); name && llvm::isa<clang::VarDecl>(name->getDecl()))
    variables.insert(name->getDecl());
  if (const auto* member = dyn_cast<clang::MemberExpr>(from); member && member->isImplicitAccess())
    variables.insert(member->getMemberDecl());
  for (const clang::Stmt* child : from->children()) collect_variables(child, variables);
}

bool assigns(const clang::Stmt* from) {
  const auto* unary = llvm::dyn_cast_or_null<clang::UnaryOperator>(from);
  const auto* binary = llvm::dyn_cast_or_null<clang::BinaryOperator>(from);
  if ((unary && unary->isIncrementDecrementOp()) || (binary && binary->isAssignmentOp())) return true;
  return from && std::ranges::any_of(from->children(), assigns);
}

// A launch evaluates its settings before its arguments. A call's arguments have no order.
bool depends_on_order(const clang::CUDAKernelCallExpr& launch) {
  std::set<const clang::Decl*> in_settings;
  collect_variables(launch.getConfig(), in_settings);
  return std::ranges::any_of(launch.arguments(), [&](const clang::Expr* argument) {
    std::set<const clang::Decl*> variables;
    collect_variables(argument, variables);
    return (assigns(argument) || assigns(launch.getConfig())) &&
           std::ranges::any_of(variables, [&](const clang::Decl* each) { return in_settings.contains(each); });
  });
}

class SiteFinder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  SiteFinder(const Unit& unit, const clang::FunctionDecl& instance, const clang::FunctionDecl& kernel,
             Definition& definition, KernelInfo& info)
      : unit_(unit), instance_(instance), kernel_(kernel), definition_(definition), info_(info) {}

  bool TraverseDecl(const clang::Decl* declaration) override {
    const clang::FunctionDecl* function = declaration ? declaration->getAsFunction() : nullptr;
    const bool was_device_code = std::exchange(is_device_code_, is_device_code_ || runs_on_device(function));
    clang::ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
    is_device_code_ = was_device_code;
    return true;
  }

  bool VisitDeclRefExpr(const clang::DeclRefExpr* name) override {
    definition_.is_named_elsewhere |= is_kernel(name->getDecl());
    return true;
  }

  bool VisitOverloadExpr(const clang::OverloadExpr* name) override {
    for (const clang::NamedDecl* each : name->decls())
      definition_.is_named_elsewhere |= is_kernel(each->getUnderlyingDecl());
    return true;
  }

  bool VisitCallExpr(const clang::CallExpr* call) override {
    const Span callee = unit_.spelling_span(call->getCallee()->getExprLoc());
    if (!callee || !callee.text().starts_with("cudaFuncSet") || call->getNumArgs() < 2) return true;
    const auto* target = dyn_cast<clang::DeclRefExpr>(call->getArg(0)->IgnoreParenCasts());
    if (target && llvm::isa<clang::FunctionDecl>(target->getDecl()) && !is_kernel(target->getDecl())) return true;
    definition_.attributes_are_set = true;
    const Span attribute = unit_.spelling_span(call->getArg(1)->getExprLoc());
    if (attribute && attribute.text().starts_with("cudaFuncAttributeRequiredCluster"))
      definition_.copy_obstacle = {"", line_of(attribute).place(), "the kernel cannot be copied: it runs in clusters"};
    return true;
  }

  bool VisitCUDAKernelCallExpr(const clang::CUDAKernelCallExpr* launch) override {
    const clang::SourceLocation name = name_of_kernel(launch->getCallee()->IgnoreImplicit());
    if (name.isInvalid()) return true;
    const clang::FunctionDecl* launched = launch->getDirectCallee();
    if (launched && launched->getCanonicalDecl() != instance_.getCanonicalDecl()) return true;
    const clang::CallExpr& settings = *launch->getConfig();
    int given = 0;
    for (const clang::Expr* setting : settings.arguments()) given += !setting->isDefaultArgument();
    if (given < 2) return true;

    read_settings(*settings.getArg(1), given > 2 ? settings.getArg(2) : nullptr);
    if (!is_device_code_ && !depends_on_order(*launch)) add_site(*launch, name, given);
    return true;
  }

  // `Kernel_variants(grid, block)`. While the tuner reads a variants.cuh, that object is made from the kernel alone.
  bool VisitCXXOperatorCallExpr(const clang::CXXOperatorCallExpr* call) override {
    const auto* object = dyn_cast<clang::DeclRefExpr>(call->getArg(0)->IgnoreImplicit());
    const auto* variable = object ? dyn_cast<clang::VarDecl>(object->getDecl()) : nullptr;
    if (call->getNumArgs() != 5 || !variable || !variable->getNameAsString().ends_with("_variants")) return true;
    const auto* made = variable->getInit() ? dyn_cast<clang::CallExpr>(variable->getInit()->IgnoreImplicit()) : nullptr;
    const auto* kernel =
        made && made->getNumArgs() == 1 ? dyn_cast<clang::DeclRefExpr>(made->getArg(0)->IgnoreImplicit()) : nullptr;
    if (kernel && kernel->getDecl()->getCanonicalDecl() == instance_.getCanonicalDecl())
      read_settings(*call->getArg(2), call->getArg(3)->isDefaultArgument() ? nullptr : call->getArg(3));
    return true;
  }

 private:
  void read_settings(const clang::Expr& shape, const clang::Expr* bytes) {
    constexpr std::uint64_t kLargestBlock = 1024;
    const std::optional<Dim3> block = likely_shape(unit_.context(), &shape);
    if (!info_.block && block && block->volume() > 0 && block->volume() <= kLargestBlock) info_.block = block;
    const auto* literal = bytes ? dyn_cast<clang::IntegerLiteral>(bytes->IgnoreParenImpCasts()) : nullptr;
    if (bytes && !(literal && literal->getValue() == 0)) info_.uses_dynamic_shared = true;
  }

  static bool runs_on_device(const clang::FunctionDecl* function) {
    return function && (function->hasAttr<clang::CUDAGlobalAttr>() || function->hasAttr<clang::CUDADeviceAttr>());
  }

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
    // Another build may give it more settings.
    const Span between{callee.file, callee.end, parenthesis.span.begin};
    if (std::ranges::count(unit_.tokens(between), clang::tok::hash, &Unit::Token::kind) > 0) return;
    site.opening = {callee.file, callee.end, opening.span.end};
    site.closing = {closing.file, closing.begin, parenthesis.span.end};
    site.has_arguments = unit_.token_after(parenthesis.span).kind != clang::tok::r_paren;

    const Span& prototype = definition_.prototype;
    const bool is_declared = prototype && prototype.file == site.name.file && prototype.end <= site.name.begin;
    if (!site.precedes_definition || is_declared) definition_.sites.push_back(site);
  }

  const Unit& unit_;
  const clang::FunctionDecl& instance_;
  const clang::FunctionDecl& kernel_;
  Definition& definition_;
  KernelInfo& info_;
  bool is_device_code_ = false;
};

}  // namespace

void find_launch_sites(const Unit& unit, const clang::FunctionDecl& kernel, const clang::FunctionDecl& written,
                       Definition& definition, KernelInfo& info) {
  SiteFinder finder(unit, kernel, written, definition, info);
  for (const clang::Decl* declaration : unit.declarations()) finder.TraverseDecl(declaration);
}

}  // namespace autotune::rewriter
