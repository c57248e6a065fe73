#include "rewriter/frontend/sites/launch_sites.h"

#include <algorithm>

#include "rewriter/frontend/sites/launch_order.h"
#include "rewriter/frontend/sites/macro_launch.h"
#include "rewriter/frontend/sites/overloads.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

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

// Whether the token is written where it stands: outside macros, or in an argument that is only handed on.
bool is_typed(const Unit& unit, clang::SourceLocation token) {
  while (unit.sources().isMacroArgExpansion(token)) token = unit.sources().getImmediateSpellingLoc(token);
  return token.isFileID();
}

// If a macro gives two settings, or nothing at all, it may give more in another build.
bool has_own_commas(const Unit& unit, const clang::CUDAKernelCallExpr& launch, int settings) {
  for (int index = 0; index < settings; ++index) {
    const Span text = unit.span(launch.getConfig()->getArg(index)->getSourceRange());
    if (!text || unit.token_after(text).span.text() != (index + 1 < settings ? "," : ">>>")) return false;
  }
  return true;
}

// As has_own_commas, for a setting that ends at `last` in the body of a macro, whose expansion is `body`.
bool ends_at_own_comma(const Unit& unit, clang::SourceLocation last, clang::FileID body) {
  const clang::SourceManager& sources = unit.sources();
  const auto is_before_one_of = [&](clang::SourceLocation token, std::string_view other) {
    const Span text = unit.spelling_span(token);
    const std::string_view next = text ? unit.token_after(text).span.text() : "";
    return next == "," || next == other;
  };
  for (; last.isMacroID() && sources.getFileID(last) != body;
       last = sources.getImmediateExpansionRange(last).getEnd()) {
    if (!sources.isMacroArgExpansion(last)) continue;
    const clang::SourceLocation given = sources.getImmediateSpellingLoc(last);
    if (!is_before_one_of(sources.getExpansionRange(given).getEnd(), ")") && !is_before_one_of(given, ")"))
      return false;
  }
  return last.isMacroID() && is_before_one_of(last, ">>>");
}

// `callee` ends where the launch has named its kernel, and `closing` is the >>>.
std::optional<LaunchSite> read_chevrons(const Unit& unit, const Span& name, const Span& callee, const Span& closing,
                                        int settings) {
  if (settings < 2 || !name || !callee || !closing) return std::nullopt;
  const Unit::Token opening = unit.token_after(callee);
  const Unit::Token parenthesis = unit.token_after(closing);
  if (opening.span.text() != "<<<" || closing.text() != ">>>" || parenthesis.kind != clang::tok::l_paren)
    return std::nullopt;
  return LaunchSite{.name = name,
                    .opening = {callee.file, callee.end, opening.span.end},
                    .closing = {closing.file, closing.begin, parenthesis.span.end},
                    .settings = settings,
                    .has_arguments = unit.token_after(parenthesis.span).kind != clang::tok::r_paren};
}

std::optional<WrittenLaunch> typed_launch(const Unit& unit, const clang::CUDAKernelCallExpr& launch,
                                          clang::SourceLocation name, int settings) {
  const auto site = read_chevrons(unit, unit.span(name), unit.span(launch.getCallee()->getSourceRange()),
                                  unit.span(launch.getConfig()->getRParenLoc()), settings);
  if (!site || !has_own_commas(unit, launch, settings)) return std::nullopt;
  // Another build may give it more settings.
  const Span between{site->opening.file, site->opening.begin, site->closing.end};
  if (std::ranges::count(unit.tokens(between), clang::tok::hash, &Unit::Token::kind) > 0) return std::nullopt;
  return WrittenLaunch{*site};
}

// Whether each use of the macro, whose expansion is `body`, must give as many settings.
bool has_fixed_settings(const Unit& unit, const clang::CUDAKernelCallExpr& launch, const LaunchSite& site,
                        clang::FileID body) {
  int depth = 0;
  int commas = 0;
  for (const Unit::Token& token : unit.tokens({site.opening.file, site.opening.end, site.closing.begin})) {
    depth += (token.kind == clang::tok::l_paren) - (token.kind == clang::tok::r_paren);
    commas += depth == 0 && token.kind == clang::tok::comma;
    if (token.span.text() == "__VA_ARGS__") return false;
  }
  for (int index = 0; index < site.settings; ++index)
    if (!ends_at_own_comma(unit, launch.getConfig()->getArg(index)->getEndLoc(), body)) return false;
  return commas + 1 == site.settings;
}

// `#define RUN(n) Kernel<n><<<grid, block>>>(data)`, of which each use then calls the host function, or
// `#define RUN(kernel) kernel<<<grid, block>>>(data)`.
std::optional<WrittenLaunch> launch_in_macro(const Unit& unit, const Conditionals& conditionals,
                                             const clang::CUDAKernelCallExpr& launch, clang::SourceLocation name,
                                             int settings) {
  const clang::SourceManager& sources = unit.sources();
  const clang::SourceLocation close = launch.getConfig()->getRParenLoc();
  const auto is_in_body = [&](clang::SourceLocation token) {
    return sources.isMacroBodyExpansion(token) && sources.getFileID(token) == sources.getFileID(close) &&
           sources.getImmediateSpellingLoc(token).isFileID();
  };
  // A token of the argument that names the kernel stands where its parameter does.
  const bool is_argument = sources.isMacroArgExpansion(name);
  const clang::SourceLocation named = is_argument ? sources.getImmediateExpansionRange(name).getBegin() : name;
  clang::SourceLocation last = launch.getCallee()->getEndLoc();
  if (sources.isMacroArgExpansion(last) && sources.getImmediateExpansionRange(last).getBegin() == named) last = named;
  if (!is_in_body(named) || !is_in_body(close) || !is_in_body(last) || !is_in_body(launch.getRParenLoc()))
    return std::nullopt;

  const auto site =
      read_chevrons(unit, unit.spelling_span(name), unit.spelling_span(last), unit.spelling_span(close), settings);
  if (!site || !has_fixed_settings(unit, launch, *site, sources.getFileID(close))) return std::nullopt;
  // What stands between the parentheses may expand to nothing.
  if (site->has_arguments && (launch.getNumArgs() == 0 || launch.getArg(0)->isDefaultArgument())) return std::nullopt;
  if (!is_argument) return WrittenLaunch{*site};
  std::optional<MacroLaunch> macro = read_macro_launch(unit, conditionals, name, *site);
  return macro ? std::optional(WrittenLaunch{*site, std::move(macro)}) : std::nullopt;
}

// The host function copies each argument once more, and such a copy would free what the first one owns.
bool is_harmed_by_copy(clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || record->hasTrivialDestructor() || record->hasUserDeclaredCopyConstructor())
    return false;
  const clang::CXXDestructorDecl* destructor = record->getDestructor();
  if (destructor && destructor->isUserProvided()) {
    const clang::FunctionDecl* pattern = destructor->getTemplateInstantiationPattern();
    const auto* body = llvm::dyn_cast_or_null<clang::CompoundStmt>((pattern ? pattern : destructor)->getBody());
    if (!body || !body->body_empty()) return true;
  }
  return llvm::any_of(record->fields(),
                      [](const clang::FieldDecl* each) { return is_harmed_by_copy(each->getType()); }) ||
         llvm::any_of(record->bases(),
                      [](const clang::CXXBaseSpecifier& each) { return is_harmed_by_copy(each.getType()); });
}

}  // namespace

std::optional<WrittenLaunch> read_launch_site(const Unit& unit, const Conditionals& conditionals,
                                              const clang::CUDAKernelCallExpr& launch, clang::SourceLocation name) {
  const auto is_fragile = [](const clang::Expr* argument) { return is_harmed_by_copy(argument->getType()); };
  if (depends_on_order(launch) || may_choose_another_overload(unit, conditionals, launch) ||
      llvm::any_of(launch.arguments(), is_fragile))
    return std::nullopt;
  int settings = 0;
  for (const clang::Expr* setting : launch.getConfig()->arguments()) settings += !setting->isDefaultArgument();
  const bool is_all_typed =
      is_typed(unit, name) && is_typed(unit, launch.getConfig()->getRParenLoc()) && unit.span(launch.getSourceRange());
  return is_all_typed ? typed_launch(unit, launch, name, settings)
                      : launch_in_macro(unit, conditionals, launch, name, settings);
}

std::optional<Dim3> likely_block(const clang::ASTContext& context, const clang::Expr& block) {
  constexpr std::uint64_t kLargestBlock = 1024;
  const std::optional<Dim3> shape = likely_shape(context, &block);
  return shape && shape->volume() > 0 && shape->volume() <= kLargestBlock ? shape : std::nullopt;
}

}  // namespace autotune::rewriter
