#include "rewriter/frontend/slice/closure_text.h"

#include <cmath>
#include <map>

#include "rewriter/frontend/declarations/closures.h"
#include "rewriter/frontend/declarations/types.h"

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
  OuterNames(const clang::CXXRecordDecl& closure, bool imports)
      : context_(closure.getASTContext()), closure_(closure), layout_(layout_of(closure)), imports_(imports) {}

  bool VisitDeclRefExpr(const clang::DeclRefExpr* it) override {
    const clang::ValueDecl& named = *it->getDecl();
    if (it->hasQualifier() || !named.getIdentifier()) return true;
    const std::string name = named.getNameAsString();
    const bool is_imported = imports_ && named.getDeclContext()->getRedeclContext()->isNamespace() &&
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
  ClosureLayout layout_;
  bool imports_;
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

std::vector<std::string> closure_members(const clang::CXXRecordDecl& closure) {
  const ClosureLayout layout = layout_of(closure);
  std::vector<std::string> members;
  members.reserve(layout.captures.size() + 1);
  for (const ClosureLayout::Capture& capture : layout.captures)
    members.push_back(declaration_of(closure.getASTContext(), capture.type, capture.variable->getNameAsString()) + ";");
  if (layout.has_host_pointer) members.emplace_back("void* cuda_autotune_host_copy;");
  return members;
}

std::string operator_signature(const clang::FunctionDecl& call_operator) {
  const clang::ASTContext& context = call_operator.getASTContext();
  std::vector<std::string> parameters;
  for (const clang::ParmVarDecl* parameter : call_operator.parameters())
    parameters.push_back(declaration_of(context, parameter->getType(), parameter->getNameAsString()));
  return fmt::format("__device__ auto operator()({}){} -> {}", fmt::join(parameters, ", "),
                     llvm::cast<clang::CXXMethodDecl>(call_operator).isConst() ? " const" : "",
                     full_name(context, call_operator.getReturnType().getCanonicalType()));
}

std::vector<std::string> outer_declarations(const clang::CXXRecordDecl& closure,
                                            const clang::FunctionDecl& call_operator, bool imports) {
  OuterNames outer(closure, imports);
  outer.TraverseStmt(call_operator.getBody());
  for (const clang::ParmVarDecl* parameter : call_operator.parameters())
    outer.lines.erase(parameter->getNameAsString());
  const auto lines = llvm::make_second_range(outer.lines);
  return {lines.begin(), lines.end()};
}

std::string closure_struct(const Unit& unit, const clang::CXXRecordDecl& closure, const std::string& line) {
  if (layout_of(closure).find(nullptr)) {
    const Place place = unit.line(closure.getLocation()).place();
    throw InputError(
        fmt::format("{}:{}: a lambda that captures `this` cannot be compiled apart from its class. Copy "
                    "the members that it uses to local variables",
                    place.file, place.line));
  }
  std::string text = fmt::format("struct {} {{\n", closure_name(closure));
  for (const std::string& member : closure_members(closure)) text += "  " + member + "\n";

  std::vector<const clang::FunctionDecl*> operators{closure.getLambdaCallOperator()};
  if (const clang::FunctionTemplateDecl* generic = closure.getDependentLambdaCallOperator())
    operators.assign(generic->spec_begin(), generic->spec_end());
  for (const clang::FunctionDecl* each : operators) {
    if (!each->getBody()) continue;
    text += fmt::format("  {} {{\n", operator_signature(*each));
    if (llvm::any_of(owner_of(closure)->decls(), llvm::IsaPred<clang::UsingDirectiveDecl, clang::UsingDecl>))
      text += "    using namespace std;\n";
    for (const std::string& definition : outer_declarations(closure, *each, true)) text += "    " + definition + "\n";
    text += line + body_text(unit, *each->getBody()) + "\n  }\n";
  }
  return text + "};";
}

}  // namespace autotune::rewriter
