#include "rewriter/frontend/sites/given_lambda.h"

#include <algorithm>

#include "rewriter/frontend/declarations/closures.h"
#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/slice/closure_text.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

// Its traversal fails at a name that would mean something else, or nothing, before the lambda's function.
class Movable : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  Movable(const Unit& unit, const clang::CXXRecordDecl& closure)
      : unit_(unit),
        closure_(closure),
        layout_(layout_of(closure)),
        start_(full_range(as_written(*owner_of(closure))).getBegin()) {}

  bool check() {
    const clang::FunctionDecl& call = *closure_.getLambdaCallOperator();
    return llvm::all_of(layout_.captures,
                        [&](const auto& each) { return TraverseType(each.type.getCanonicalType()); }) &&
           TraverseType(call.getType().getCanonicalType()) && TraverseStmt(call.getBody());
  }

  bool VisitDeclRefExpr(const clang::DeclRefExpr* it) override {
    const auto* variable = dyn_cast<clang::VarDecl>(it->getDecl());
    if (!variable || !is_in_function(*variable)) return is_in_sight(*it->getDecl());
    // The struct declares a constant again, with its value.
    const bool is_constant = variable->isUsableInConstantExpressions(unit_.context());
    return is_constant ? is_number(variable->getType()) : layout_.find(variable) != nullptr;
  }
  bool VisitSubstNonTypeTemplateParmExpr(const clang::SubstNonTypeTemplateParmExpr* it) override {
    return is_number(it->getType());
  }
  bool VisitTypedefType(const clang::TypedefType* it) override {
    return TraverseType(it->desugar().getCanonicalType());
  }
  bool VisitDecltypeType(const clang::DecltypeType* /*it*/) override { return false; }
  bool VisitTagType(const clang::TagType* it) override {
    const clang::TagDecl* tag = it->getDecl()->getDefinitionOrSelf();
    const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(tag);
    return is_in_sight(*tag) && (!instance || TraverseTemplateArguments(instance->getTemplateArgs().asArray()));
  }

  std::string name;  // at which it failed, if it has one

 private:
  static bool is_number(clang::QualType type) {
    return type->isBuiltinType() && type->isArithmeticType() &&
           !type->isSpecificBuiltinType(clang::BuiltinType::LongDouble);
  }
  bool is_in_function(const clang::Decl& declaration) const {
    return declaration.getParentFunctionOrMethod() && !closure_.Encloses(declaration.getDeclContext());
  }
  bool is_in_sight(const clang::NamedDecl& declaration) {
    const clang::Decl* first = llvm::isa<clang::TagDecl>(declaration) ? &declaration : declaration.getCanonicalDecl();
    const bool is_seen = closure_.Encloses(declaration.getDeclContext()) || !unit_.is_users(first->getLocation()) ||
                         is_before(unit_, first->getLocation(), start_);
    if (!is_seen) name = declaration.getNameAsString();
    return is_seen;
  }

  const Unit& unit_;
  const clang::CXXRecordDecl& closure_;
  ClosureLayout layout_;
  clang::SourceLocation start_;
};

// Its traversal fails at a declaration that changes how names are looked up.
class PlainLookup : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  bool VisitDecl(const clang::Decl* it) override {
    return !llvm::isa<clang::UsingDirectiveDecl, clang::BaseUsingDecl, clang::NamespaceAliasDecl>(it) &&
           !it->isLocalExternDecl();
  }
};

std::string obstacle_in_place(const Unit& unit, const clang::CXXRecordDecl& closure, const LateArgument& late) {
  const clang::FunctionDecl& owner = as_written(*owner_of(closure));
  const clang::Stmt& body = *closure.getLambdaCallOperator()->getBody();
  // A macro may write its argument several times, each time with other types.
  if (body.getBeginLoc().isMacroID() || body.getEndLoc().isMacroID() || owner.getEndLoc().isMacroID())
    return "it is in a macro, or in a macro's argument";
  if (llvm::isa<clang::CXXMethodDecl>(owner) || owner.getLexicalDeclContext() != owner.getDeclContext() ||
      owner.isExternC())
    return "its function is a method, has a qualified name or has C linkage";
  if (!PlainLookup().TraverseStmt(owner.getBody())) return "its function has a `using` or an `extern` declaration";
  const auto changes_macros = [](const Directive& each) {
    return each.keyword == "define" || each.keyword == "undef" || each.keyword == "include" ||
           each.first_word() == "pop_macro";
  };
  if (late.lead.file != late.text.file ||
      std::ranges::any_of(read_directives(unit, {late.text.file, late.lead.begin, late.text.end}), changes_macros))
    return "its function changes a macro";
  return {};
}

std::string obstacle_in_lambda(const Unit& unit, const clang::CXXRecordDecl& closure) {
  if (closure.isGenericLambda() || !closure.getLambdaCallOperator()->isConst())
    return "it is mutable, or has a parameter that is `auto`";
  for (const ClosureLayout::Capture& capture : layout_of(closure).captures) {
    if (!capture.variable || capture.variable->isInitCapture() || capture.type->isArrayType() ||
        capture.type->isReferenceType() || !capture.type.isTriviallyCopyableType(unit.context()))
      return "it captures an array, a new variable or an object that is not copied as bytes";
  }
  Movable movable(unit, closure);
  if (movable.check()) return {};
  return fmt::format("it uses {}, which cannot be named before its function",
                     movable.name.empty() ? "a variable or a type" : "'" + movable.name + "'");
}

// The struct has this build's types, and is compiled wherever no #if can tell that the build is another.
std::string obstacle_in_builds(const Assumptions& assumptions) {
  if (std::ranges::any_of(assumptions.all, &Assumption::is_for_device)) return "it depends on the architecture";
  for (const Assumption& each : assumptions.late->assumptions) {
    if (each.kind == Assumption::Kind::kText && (each.is_constant || !each.is_number))
      return fmt::format("the macro {} may give it other types in another build", each.subject);
  }
  return {};
}

}  // namespace

std::optional<GivenLambda> describe_given_lambda(const Unit& unit, const clang::FunctionDecl& kernel,
                                                 const Assumptions& assumptions) {
  const std::optional<LateArgument>& late = assumptions.late;
  if (!late || !late->name.empty() || !late->text) return std::nullopt;
  const clang::FunctionDecl& written = as_written(kernel);
  const clang::TemplateParameterList& parameters = *written.getDescribedTemplateParams();
  const auto* named =
      llvm::find_if(parameters, [&](const clang::NamedDecl* each) { return each->getName() == late->parameter; });
  const clang::CXXRecordDecl& closure =
      *closure_of(kernel.getTemplateSpecializationArgs()->get(named - parameters.begin()).getAsType());
  const clang::FunctionDecl& call = *closure.getLambdaCallOperator();

  GivenLambda result{unit.span(call.getBody()->getSourceRange()), obstacle_in_place(unit, closure, *late)};
  if (result.obstacle.empty()) result.obstacle = obstacle_in_lambda(unit, closure);
  if (result.obstacle.empty()) result.obstacle = obstacle_in_builds(assumptions);
  for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
    if (closure_of(parameter->getType()) != &closure) continue;
    if (!parameter->getIdentifier()) result.obstacle = "a parameter of the kernel that takes it has no name";
    result.kernel_parameters.insert(parameter->getNameAsString());
  }
  if (!result.obstacle.empty()) return result;

  const ClosureLayout layout = layout_of(closure);
  for (const ClosureLayout::Capture& capture : layout.captures)
    result.captures.push_back(capture.variable->getNameAsString());
  if (layout.has_host_pointer) result.captures.emplace_back("nullptr");
  result.members = closure_members(closure);
  result.signature = operator_signature(call);
  result.outer_names = outer_declarations(closure, call, false);
  return result;
}

}  // namespace autotune::rewriter
