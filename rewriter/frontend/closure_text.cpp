#include "rewriter/frontend/closure_text.h"

#include <cmath>
#include <map>

#include "rewriter/frontend/closures.h"
#include "rewriter/frontend/types.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

std::string declaration_of(const clang::ASTContext& context, clang::QualType type, const std::string& name) {
  if (const clang::ConstantArrayType* array = context.getAsConstantArrayType(type))
    return declaration_of(context, array->getElementType(), fmt::format("{}[{}]", name, array->getZExtSize()));
  const std::string words = full_name(context, type.getCanonicalType());
  // A pointer to an array or a function has its name in the middle.
  return words.find('(') == std::string::npos ? words + " " + name : fmt::format("__typeof__({}) {}", words, name);
}

std::string exactly(double number) {
  if (std::isnan(number)) return "__builtin_nan(\"\")";
  if (std::isinf(number)) return number < 0 ? "-__builtin_huge_val()" : "__builtin_huge_val()";
  return fmt::format("{:.17e}", number);
}

// Declares again what a lambda names in the function and the class around it.
class OuterNames : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  OuterNames(const clang::CXXRecordDecl& closure, const ClosureLayout& layout)
      : context_(closure.getASTContext()), closure_(closure), layout_(layout) {}

  bool VisitDeclRefExpr(const clang::DeclRefExpr* it) override {
    const clang::ValueDecl& named = *it->getDecl();
    if (it->hasQualifier() || !named.getIdentifier()) return true;
    const std::string name = named.getNameAsString();
    const bool is_imported = named.getDeclContext()->getRedeclContext()->isNamespace() &&
                             !named.getDeclContext()->getRedeclContext()->Encloses(&closure_) &&
                             !named.getDeclContext()->isStdNamespace();
    if (is_imported) lines[name] = fmt::format("using ::{};", full_name(named).substr(0, full_name(named).find('<')));
    if (!is_around(named)) return true;
    const auto* variable = dyn_cast<clang::VarDecl>(&named);
    const bool is_constant = !variable || variable->isUsableInConstantExpressions(context_);
    if ((!is_constant || !define(name, *it)) && variable && !layout_.find(variable))
      lines[name] = fmt::format("{}{{}};", declaration_of(context_, named.getType().getNonReferenceType(), name));
    return true;
  }
  bool VisitSubstNonTypeTemplateParmExpr(const clang::SubstNonTypeTemplateParmExpr* it) override {
    define(it->getParameter()->getNameAsString(), *it);
    return true;
  }
  bool VisitSubstTemplateTypeParmTypeLoc(clang::SubstTemplateTypeParmTypeLoc it) override {
    if (const clang::TemplateTypeParmDecl* named = it.getTypePtr()->getReplacedParameter(); !named->isImplicit())
      alias(*named, it.getType());
    return true;
  }
  bool VisitTypedefTypeLoc(clang::TypedefTypeLoc it) override {
    if (!it.getQualifierLoc() && is_around(*it.getDecl())) alias(*it.getDecl(), it.getType());
    return true;
  }

  std::map<std::string, std::string> lines;  // by name

 private:
  bool is_around(const clang::Decl& declaration) const {
    const clang::DeclContext* scope = declaration.getDeclContext()->getRedeclContext();
    return !scope->isFileContext() && scope->Encloses(closure_.getDeclContext());
  }

  void alias(const clang::NamedDecl& named, clang::QualType type) {
    lines[named.getNameAsString()] =
        fmt::format("using {} = {};", named.getNameAsString(), full_name(context_, type.getCanonicalType()));
  }

  // False unless it is a number.
  bool define(const std::string& name, const clang::Expr& constant) {
    clang::Expr::EvalResult result;
    if (constant.isValueDependent() || !constant.EvaluateAsRValue(result, context_)) return false;
    if (!result.Val.isInt() && !result.Val.isFloat()) return false;
    clang::QualType type = constant.getType().getCanonicalType().getUnqualifiedType();
    if (const clang::EnumDecl* values = type->getAsEnumDecl(); values && is_around(*values))
      type = values->isScoped() ? values->getIntegerType() : values->getPromotionType();
    const std::string value = result.Val.isInt()
                                  ? fmt::format("{}ULL", result.Val.getInt().extOrTrunc(64).getZExtValue())
                                  : exactly(result.Val.getFloat().convertToDouble());
    lines[name] = fmt::format("constexpr {0} {1} = static_cast<{0}>({2});", full_name(context_, type), name, value);
    return true;
  }

  const clang::ASTContext& context_;
  const clang::CXXRecordDecl& closure_;
  const ClosureLayout& layout_;
};

// One that a macro puts together has no text of its own.
std::string body_text(const Unit& unit, const clang::Stmt& body) {
  if (const Span words = unit.span(body.getSourceRange()); words && words.text().starts_with('{'))
    return std::string(words.text());
  std::string text;
  llvm::raw_string_ostream stream(text);
  body.printPretty(stream, nullptr, printing_policy(unit.context()));
  return text;
}

}  // namespace

std::string closure_struct(const Unit& unit, const clang::CXXRecordDecl& closure, const std::string& line) {
  const clang::ASTContext& context = unit.context();
  const ClosureLayout layout = layout_of(closure);
  if (layout.find(nullptr)) {
    const Place place = unit.line(closure.getLocation()).place();
    throw InputError(
        fmt::format("{}:{}: a lambda that captures `this` cannot be compiled apart from its class. Copy "
                    "the members that it uses to local variables",
                    place.file, place.line));
  }
  std::string text = fmt::format("struct {} {{\n", closure_name(closure));
  for (const ClosureLayout::Capture& capture : layout.captures)
    text += fmt::format("  {};\n", declaration_of(context, capture.type, capture.variable->getNameAsString()));
  if (layout.has_host_pointer) text += "  void* cuda_autotune_host_copy;\n";

  std::vector<const clang::FunctionDecl*> operators{closure.getLambdaCallOperator()};
  if (const clang::FunctionTemplateDecl* generic = closure.getDependentLambdaCallOperator())
    operators.assign(generic->spec_begin(), generic->spec_end());
  for (const clang::FunctionDecl* each : operators) {
    if (!each->getBody()) continue;
    std::vector<std::string> parameters;
    for (const clang::ParmVarDecl* parameter : each->parameters())
      parameters.push_back(declaration_of(context, parameter->getType(), parameter->getNameAsString()));
    OuterNames outer(closure, layout);
    outer.TraverseStmt(each->getBody());
    for (const clang::ParmVarDecl* parameter : each->parameters()) outer.lines.erase(parameter->getNameAsString());
    text += fmt::format("  __device__ auto operator()({}){} -> {} {{\n", fmt::join(parameters, ", "),
                        llvm::cast<clang::CXXMethodDecl>(each)->isConst() ? " const" : "",
                        full_name(context, each->getReturnType().getCanonicalType()));
    if (llvm::any_of(owner_of(closure)->decls(), llvm::IsaPred<clang::UsingDirectiveDecl, clang::UsingDecl>))
      text += "    using namespace std;\n";
    for (const auto& [name, definition] : outer.lines) text += "    " + definition + "\n";
    text += line + body_text(unit, *each->getBody()) + "\n  }\n";
  }
  return text + "};";
}

}  // namespace autotune::rewriter
