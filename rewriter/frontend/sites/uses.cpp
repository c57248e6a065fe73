#include "rewriter/frontend/sites/uses.h"

#include <algorithm>
#include <regex>
#include <utility>

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/declarations/entry.h"
#include "rewriter/frontend/sites/launch_sites.h"
#include "rewriter/frontend/sites/rebinding.h"
#include "rewriter/frontend/sites/redeclarations.h"
#include "rewriter/frontend/slice/reach.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

// A template that is only declared has its home where its specialisations are defined.
bool is_defined_here(const Unit& unit, const clang::FunctionDecl& written) {
  const clang::FunctionTemplateDecl* pattern = written.getDescribedFunctionTemplate();
  const auto is_beside_it = [&](const clang::FunctionDecl* each) {
    return each->getDefinition() &&
           unit.line(each->getDefinition()->getLocation()).file == unit.line(written.getLocation()).file;
  };
  return written.doesThisDeclarationHaveABody() || (pattern && llvm::any_of(pattern->specializations(), is_beside_it));
}

bool runs_on_device(const clang::FunctionDecl* function) {
  return function && (function->hasAttr<clang::CUDAGlobalAttr>() || function->hasAttr<clang::CUDADeviceAttr>());
}

// Units differ in what they declare or import beside it, which changes nothing.
bool is_definition(const clang::Decl& declaration) {
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration))
    return function->doesThisDeclarationHaveABody();
  if (const auto* tag = dyn_cast<clang::TagDecl>(&declaration)) return tag->isThisDeclarationADefinition();
  return !llvm::isa<clang::UsingDirectiveDecl, clang::UsingDecl, clang::NamespaceAliasDecl>(declaration);
}

Uses::Code code_of(const Unit& unit, const clang::FunctionDecl& function) {
  Uses::Code code;
  for (const clang::Decl* each : find_reach(unit, function, Follow::kWhatDecides).declarators) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    // A template would be printed with its instances, which differ from unit to unit.
    if (const auto* pattern = dyn_cast<clang::TemplateDecl>(each); pattern && pattern->getTemplatedDecl()) {
      pattern->getTemplateParameters()->print(stream, unit.context());
      each = pattern->getTemplatedDecl();
    }
    if (is_definition(*each)) {
      each->print(stream);
    } else if (text.find('=') == std::string::npos) {
      continue;  // and a template's declaration counts only for its default arguments
    }
    // An assert's __FILE__ is the path as the unit included it.
    static const std::regex folders(R"re("[^" \n]*/([^"/ \n]+)")re");
    code.insert(std::regex_replace(text, folders, "$1"));
  }
  return code;
}

class UseFinder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  UseFinder(const Unit& unit, const std::string& name, const std::string& symbol)
      : unit_(unit), name_(name), symbol_(symbol) {
    ShouldVisitTemplateInstantiations = true;
  }

  Uses find() && {
    for (const clang::Decl* declaration : unit_.declarations()) TraverseDecl(declaration);
    for (const clang::FunctionDecl* function : functions_) {
      add_definition(*function);
      if (const clang::FunctionDecl* written = function->getDefinition(); written && !symbol_.empty())
        result_.written_code[describe_callee(unit_, *written).definition] = code_of(unit_, *written);
      if (const clang::FunctionTemplateDecl* pattern = function->getDescribedFunctionTemplate())
        for (const clang::FunctionDecl* instance : pattern->specializations()) add_definition(*instance);
    }
    result_.functions = functions_.size();
    result_.has_main = defines_main(unit_);
    return std::move(result_);
  }

  bool TraverseDecl(const clang::Decl* declaration) override {
    const clang::FunctionDecl* function = declaration ? declaration->getAsFunction() : nullptr;
    const bool was_device_code = std::exchange(is_device_code_, is_device_code_ || runs_on_device(function));
    clang::ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
    is_device_code_ = was_device_code;
    return true;
  }

  // Clang lets every lambda run on the device, and nvcc only one that says so.
  bool TraverseLambdaExpr(const clang::LambdaExpr* lambda) override {
    const auto* device = lambda->getCallOperator()->getAttr<clang::CUDADeviceAttr>();
    const bool was_device_code = std::exchange(is_device_code_, is_device_code_ || (device && !device->isImplicit()));
    clang::ConstDynamicRecursiveASTVisitor::TraverseLambdaExpr(lambda);
    is_device_code_ = was_device_code;
    return true;
  }

  bool VisitNamedDecl(const clang::NamedDecl* declaration) override {
    if (!has_name(*declaration)) return true;
    result_.declared.insert(unit_.spelling_span(declaration->getLocation()));
    const clang::FunctionDecl* function = namesake(declaration);
    if (!function) return true;
    result_.has_invalid_function |= function->isInvalidDecl();
    const clang::FunctionDecl* first = primary_of(*function).getCanonicalDecl();
    if (!llvm::is_contained(functions_, first)) functions_.push_back(first);
    return true;
  }

  bool VisitDeclRefExpr(const clang::DeclRefExpr* name) override {
    if (!launched_.erase(name) && namesake(name->getDecl())) add_use(name->getLocation(), *namesake(name->getDecl()));
    if (has_name(*name->getDecl()) && !namesake(name->getDecl())) other_names(name->getLocation());
    return true;
  }

  bool VisitOverloadExpr(const clang::OverloadExpr* name) override {
    if (launched_.erase(name)) return true;
    for (const clang::NamedDecl* each : name->decls())
      if (const clang::FunctionDecl* function = namesake(each)) add_use(name->getNameLoc(), *function);
    return true;
  }

  bool VisitCallExpr(const clang::CallExpr* call) override {
    const Span callee = unit_.spelling_span(call->getCallee()->getExprLoc());
    if (!callee || !callee.text().starts_with("cudaFuncSet") || call->getNumArgs() < 2) return true;
    Uses::AttributeCall found;
    const clang::Expr* target = call->getArg(0)->IgnoreParenCasts();
    if (const auto* resolved = dyn_cast<clang::DeclRefExpr>(target); resolved && resolved->getDecl()->getAsFunction()) {
      if (!namesake(resolved->getDecl())) return true;
      found.kernel = describe_callee(unit_, *namesake(resolved->getDecl()));
    }
    const auto* dependent = dyn_cast<clang::UnresolvedLookupExpr>(target);
    if (dependent && dependent->getName().getAsString() != name_) return true;
    const Span attribute = unit_.spelling_span(call->getArg(1)->getExprLoc());
    if (attribute && attribute.text().starts_with("cudaFuncAttributeRequiredCluster"))
      found.cluster_attribute = attribute;
    result_.attribute_calls.push_back(found);
    return true;
  }

  bool VisitCUDAKernelCallExpr(const clang::CUDAKernelCallExpr* launch) override {
    const clang::Expr* callee = launch->getCallee()->IgnoreImplicit();
    const auto* resolved = dyn_cast<clang::DeclRefExpr>(callee);
    const auto* dependent = dyn_cast<clang::UnresolvedLookupExpr>(callee);
    if (!resolved && !(dependent && dependent->getNumDecls() == 1)) return true;
    const clang::NamedDecl* found = resolved ? resolved->getFoundDecl() : *dependent->decls_begin();
    const clang::FunctionDecl* function = namesake(resolved ? resolved->getDecl() : found);
    const clang::CallExpr* settings = launch->getConfig();
    if (!function || !settings || settings->getNumArgs() < 2) return true;

    launched_.insert(callee);
    const clang::SourceLocation name = resolved ? resolved->getLocation() : dependent->getNameLoc();
    Use& use = add_use(name, *function);
    use.is_launch = true;
    read_settings(*settings->getArg(1), settings->getNumArgs() > 2 ? settings->getArg(2) : nullptr, use);
    // A using-declaration would not bring the host function along.
    if (is_device_code_ || llvm::isa<clang::UsingShadowDecl>(found) || launch->containsErrors()) return true;
    const clang::FunctionDecl& written = primary_of(*function);
    if (!conditionals_) conditionals_.emplace(unit_);
    const std::optional<WrittenLaunch> text = read_launch_site(unit_, *conditionals_, *launch, name);
    if (!text || may_be_rebound(unit_, *conditionals_, *launch, name, written)) return true;
    use.site = text->site;
    use.macro = text->macro;
    const clang::SourceLocation typed = earliest_use(name, written);
    use.site->precedes_definition = unit_.sources().isBeforeInTranslationUnit(typed, written.getEndLoc());
    for (const clang::Expr* argument : launch->arguments()) use.arguments += !argument->isDefaultArgument();
    // How many a pack gives shows in each instantiation.
    if (llvm::any_of(launch->arguments(), llvm::IsaPred<clang::PackExpansionExpr>))
      use.arguments = written.getNumParams();
    use.declarations = declarations_before(unit_, written, typed);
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
    if (kernel && namesake(kernel->getDecl()))
      read_settings(*call->getArg(2), call->getArg(3), add_use(kernel->getLocation(), *namesake(kernel->getDecl())));
    return true;
  }

 private:
  bool has_name(const clang::NamedDecl& declaration) const {
    return declaration.getIdentifier() && declaration.getName() == name_;
  }

  const clang::FunctionDecl* namesake(const clang::NamedDecl* found) const {
    const clang::FunctionDecl* function = found->getUnderlyingDecl()->getAsFunction();
    const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(function);
    return function && has_name(*function) && !(method && method->isInstance()) ? function : nullptr;
  }

  // Another build may use a macro anywhere after its definition, unless the text up to the kernel's end never names it.
  clang::SourceLocation earliest_use(clang::SourceLocation name, const clang::FunctionDecl& kernel) const {
    if (!unit_.sources().isMacroBodyExpansion(name)) return name;
    const Span typed = unit_.spelling_span(name);
    const Span end = unit_.expansion_span(kernel.getEndLoc());
    const std::string_view macro =
        clang::Lexer::getImmediateMacroName(name, unit_.sources(), unit_.context().getLangOpts());
    const auto may_use_it = [&](const Unit::Token& token) {
      return token.span.text() == macro || token.span.text() == "include";
    };
    const bool is_unused_so_far = typed.file == end.file && typed.end < end.end &&
                                  std::ranges::none_of(unit_.tokens({typed.file, typed.end, end.end}), may_use_it);
    return is_unused_so_far ? name : unit_.sources().getSpellingLoc(name);
  }

  void other_names(clang::SourceLocation name) { result_.declared.insert(unit_.spelling_span(name)); }

  Use& add_use(clang::SourceLocation name, const clang::FunctionDecl& function) {
    return result_.uses.emplace_back(unit_.spelling_span(name), describe_callee(unit_, function));
  }

  void read_settings(const clang::Expr& block, const clang::Expr* bytes, Use& use) const {
    use.block = likely_block(unit_.context(), block);
    if (!bytes || bytes->isDefaultArgument()) return;
    const auto* literal = dyn_cast<clang::IntegerLiteral>(bytes->IgnoreParenImpCasts());
    use.has_dynamic_shared = !literal || literal->getValue() != 0;
  }

  void add_definition(const clang::FunctionDecl& function) {
    const clang::FunctionDecl* defined = function.getDefinition();
    if (!defined || defined->isDependentContext()) return;
    const bool is_explicit = defined->getTemplateSpecializationKind() == clang::TSK_ExplicitInstantiationDefinition;
    result_.defined.push_back({describe_callee(unit_, *defined),
                               is_explicit ? unit_.spelling_span(defined->getPointOfInstantiation()) : Span{}});
    const Callee& callee = result_.defined.back().function;
    // A specialisation in another file is another kernel, and not other code of this one.
    const bool is_from_elsewhere =
        callee.is_specialized &&
        FileOffset(unit_.expansion_span(defined->getLocation())).file != callee.definition.file;
    if (!symbol_.empty() && callee.symbol == symbol_ && !is_from_elsewhere) result_.code = code_of(unit_, *defined);
  }

  const Unit& unit_;
  const std::string& name_;
  const std::string& symbol_;
  Uses result_;
  std::optional<Conditionals> conditionals_;  // read at the first launch
  std::vector<const clang::FunctionDecl*> functions_;
  std::set<const clang::Expr*> launched_;  // names that are counted with their launch, which is visited first
  bool is_device_code_ = false;
};

}  // namespace

Callee describe_callee(const Unit& unit, const clang::FunctionDecl& function) {
  const clang::FunctionDecl& written = primary_of(function);
  const clang::TemplateSpecializationKind kind = function.getTemplateSpecializationKind();
  const bool has_symbol = !function.isDependentContext() && !function.isInvalidDecl() &&
                          !function.getType()->isDependentType() && !function.getReturnType()->isUndeducedType();
  return {.symbol = has_symbol ? clang::ASTNameGenerator(unit.context()).getName(&function) : "",
          .definition = is_defined_here(unit, written) ? unit.expansion_span(written.getLocation()) : Span{},
          .is_external = function.isExternallyVisible(),
          .is_template = written.getDescribedFunctionTemplate() != nullptr,
          .is_inline = written.isInlined() || written.hasAttr<clang::WeakAttr>(),
          .is_specialized = kind == clang::TSK_ExplicitSpecialization,
          .is_instantiated_elsewhere = kind == clang::TSK_ExplicitInstantiationDeclaration};
}

Uses find_uses(const Unit& unit, const std::string& name, const std::string& symbol) {
  return UseFinder(unit, name, symbol).find();
}

}  // namespace autotune::rewriter
