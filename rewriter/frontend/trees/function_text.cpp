#include "rewriter/frontend/trees/function_text.h"

#include <clang/Sema/Sema.h>

#include <algorithm>

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/declarations/types.h"
#include "rewriter/frontend/trees/rival_names.h"

namespace autotune::rewriter {
namespace {

// Whether a macro that the function names, itself or through others, may mean something else in a copy at the
// kernel. One that it defines and undefines itself does not.
bool has_changed_macro(const Unit& unit, const Conditionals& conditionals, const clang::FunctionDecl& function,
                       const clang::FunctionDecl& kernel) {
  const clang::SourceLocation begin = unit.sources().getExpansionLoc(full_range(function).getBegin());
  const clang::SourceLocation end = unit.sources().getExpansionLoc(kernel.getEndLoc());
  const auto is_in_body = [&](const Conditionals::Placed& change) {
    return unit.expansion_span(function.getBody()->getSourceRange()).contains(change.directive.line) &&
           change.branch == conditionals.branch_at(begin);
  };
  std::vector<std::string_view> pending;
  for (const Unit::Token& token : unit.tokens(unit.expansion_span(full_range(function))))
    if (token.kind == clang::tok::raw_identifier) pending.push_back(token.span.text());
  for (std::set<std::string_view> seen; !pending.empty();) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!seen.insert(name).second) continue;
    std::vector<const Conditionals::Placed*> changes = conditionals.changes_of(name);
    std::erase_if(changes, [&](const auto* change) { return is_before(unit, end, change->location); });
    const bool is_own = changes.size() == 2 && is_in_body(*changes[0]) && is_in_body(*changes[1]) &&
                        changes[1]->directive.keyword == "undef";
    for (const Conditionals::Placed* change : changes) {
      if (!is_own && is_before(unit, begin, change->location)) return true;
      if (change->directive.keyword != "define") continue;
      const MacroText macro(change->directive);
      // With ## it may name any macro.
      const auto changes_any = [&](const Conditionals::Placed& other) {
        return other.directive.keyword == "undef" && is_before(unit, begin, other.location) &&
               is_before(unit, other.location, end);
      };
      if (std::ranges::count(macro.body, clang::tok::hashhash, &Unit::Token::kind) > 0 &&
          std::ranges::any_of(conditionals.others(), changes_any))
        return true;
      std::ranges::copy(macro.names(), std::back_inserter(pending));
    }
  }
  return false;
}

// The words before a template parameter's name.
std::string declared_as(const Unit& unit, const clang::NamedDecl& parameter) {
  if (parameter.isParameterPack() || !parameter.getIdentifier()) return {};
  if (const auto* type = llvm::dyn_cast<clang::TemplateTypeParmDecl>(&parameter))
    return type->wasDeclaredWithTypename() ? "typename" : "class";
  const auto* value = llvm::dyn_cast<clang::NonTypeTemplateParmDecl>(&parameter);
  const Span type = value ? unit.span(value->getTypeSourceInfo()->getTypeLoc().getSourceRange()) : Span{};
  return type && unit.token_after(type).span == unit.span(parameter.getLocation()) ? std::string(type.text()) : "";
}

void read_template(const Unit& unit, const clang::FunctionDecl& written, Function::Text& text) {
  const clang::TemplateParameterList* parameters = written.getDescribedTemplateParams();
  const clang::QualType result = written.getDeclaredReturnType();
  if (!parameters || (!result->isInstantiationDependentType() && !result->getContainedDeducedType()))
    text.result_parameter = "";
  if (!parameters) return;

  text.is_template = true;
  for (const clang::NamedDecl* parameter : *parameters)
    text.template_parameters.push_back({parameter->getNameAsString(), declared_as(unit, *parameter)});
  if (!parameters->hasParameterPack() && parameters->getRAngleLoc().isFileID())
    text.template_end = unit.span(parameters->getRAngleLoc()).start();
  if (const auto* parameter = llvm::dyn_cast<clang::TemplateTypeParmType>(result.getTypePtr());
      parameter && parameter->getIdentifier())
    text.result_parameter = parameter->getIdentifier()->getName();
}

// A declaration at namespace scope, as any code after it can name it. Empty for any other.
std::string name_from_anywhere(const clang::NamedDecl& named) {
  const bool can_be_named =
      named.getIdentifier() && named.getDeclContext()->getRedeclContext()->isFileContext() &&
      !named.isInAnonymousNamespace() &&
      !llvm::isa<clang::ClassTemplateSpecializationDecl, clang::VarTemplateSpecializationDecl>(named);
  return can_be_named ? "::" + named.getQualifiedNameAsString() : "";
}

// A template parameter's default, in words that mean the same at a call. Empty unless it is a number or one name.
std::string default_words(const Unit& unit, const clang::NamedDecl& parameter) {
  if (const auto* it = llvm::dyn_cast<clang::TemplateTypeParmDecl>(&parameter); it && it->hasDefaultArgument()) {
    const clang::TypeLoc type = it->getDefaultArgument().getTypeSourceInfo()->getTypeLoc();
    const Span words = unit.span(type.getSourceRange());
    if (words && type.getAs<clang::BuiltinTypeLoc>()) return std::string(words.text());
    if (type.getBeginLoc().isMacroID() || type.getEndLoc().isMacroID() || type.getType().hasLocalQualifiers())
      return {};
    if (const auto alias = type.getAs<clang::TypedefTypeLoc>()) return name_from_anywhere(*alias.getDecl());
    if (const auto tag = type.getAs<clang::TagTypeLoc>()) return name_from_anywhere(*tag.getDecl());
  }
  if (const auto* it = llvm::dyn_cast<clang::NonTypeTemplateParmDecl>(&parameter); it && it->hasDefaultArgument()) {
    const clang::Expr* value = it->getDefaultArgument().getSourceExpression()->IgnoreImplicit();
    const Span words = unit.span(value->getSourceRange());
    if (words && llvm::isa<clang::IntegerLiteral, clang::CXXBoolLiteralExpr>(value)) return std::string(words.text());
    const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(value);
    if (name && name->getBeginLoc().isFileID() && name->getEndLoc().isFileID() &&
        llvm::isa<clang::VarDecl>(name->getDecl()))
      return name_from_anywhere(*name->getDecl());
  }
  return {};
}

// Adds a place for each argument that the call leaves out. It is empty if the argument may be deduced.
void add_defaults(const Unit& unit, const clang::FunctionDecl& function, std::vector<std::string>& arguments) {
  const clang::FunctionDecl& pattern = as_written(function);
  const clang::TemplateParameterList* parameters = pattern.getDescribedTemplateParams();
  // An earlier declaration's macros may have changed since.
  if (!parameters || !pattern.isFirstDecl()) return;
  llvm::SmallBitVector is_deduced;
  clang::Sema::MarkDeducedTemplateParameters(unit.context(), pattern.getDescribedFunctionTemplate(), is_deduced);
  for (unsigned index = arguments.size(); index < parameters->size(); ++index)
    arguments.push_back(is_deduced[index] ? "" : default_words(unit, *parameters->getParam(index)));
}

// For a function that is itself a template's argument, and so has no words at the call. The variant rests on which one
// it is. Null unless its own arguments are the language's types and numbers.
std::shared_ptr<const CallText> text_of_given_function(const clang::FunctionDecl& function) {
  const clang::TemplateArgumentList* arguments = function.getTemplateSpecializationArgs();
  if (!arguments) return nullptr;
  std::vector<std::string> words;
  for (const clang::TemplateArgument& argument : arguments->asArray()) {
    const auto kind = argument.getKind();
    if (kind == clang::TemplateArgument::Type && argument.getAsType()->isArithmeticType() &&
        argument.getAsType()->isBuiltinType()) {
      words.push_back(
          argument.getAsType().getCanonicalType().getAsString(function.getASTContext().getPrintingPolicy()));
    } else if (kind == clang::TemplateArgument::Integral &&
               argument.getIntegralType()->isSpecificBuiltinType(clang::BuiltinType::Int)) {
      words.push_back(std::to_string(argument.getAsIntegral().getExtValue()));
    } else {
      return nullptr;
    }
  }
  return std::make_shared<CallText>(CallText{"<" + llvm::join(words, ", ") + ">", words});
}

}  // namespace

std::optional<Function::Text> copyable_text(const Unit& unit, const Conditionals& conditionals,
                                            const clang::FunctionDecl& definition, const clang::FunctionDecl& kernel) {
  const clang::FunctionDecl& written = as_written(definition);
  const clang::FunctionTypeLoc type = written.getFunctionTypeLoc();
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&written);
  const bool is_method = method && method->isImplicitObjectMemberFunction();
  const clang::DeclContext* home = is_method ? method->getParent()->getDeclContext() : written.getDeclContext();
  const bool is_plain = written.getIdentifier() && (is_method || !written.getQualifier()) && type &&
                        type.getLParenLoc().isFileID() && written.getLocation().isFileID() &&
                        written.getEndLoc().isFileID() &&
                        definition.getTemplateSpecializationKind() != clang::TSK_ExplicitSpecialization &&
                        home->getRedeclContext()->Equals(kernel.getDeclContext()->getRedeclContext()) &&
                        unit.sources().isBeforeInTranslationUnit(written.getEndLoc(), kernel.getLocation());
  if (!is_plain || meets_rival_names(unit, definition, kernel)) return std::nullopt;
  const Span parentheses = unit.span(type.getParensRange());
  Function::Text text{unit.expansion_span(full_range(written)),
                      unit.span(written.getLocation()),
                      {parentheses.file, parentheses.begin + 1, parentheses.end - 1}};
  text.has_changed_macro = has_changed_macro(unit, conditionals, written, as_written(kernel));
  text.has_linkage = text.whole.text().starts_with("extern");
  read_template(unit, written, text);
  // Written out, it would copy its result where a call moves it.
  const clang::QualType result = definition.getReturnType();
  if (result->isRecordType() && !result.isTriviallyCopyableType(unit.context()) &&
      !convert_type(unit, result)->is_plain)
    text.result_parameter.reset();
  return text;
}

std::shared_ptr<const CallText> text_of_call(const Unit& unit, const FunctionBody& body, const clang::CallExpr& call) {
  if (llvm::isa<clang::SubstNonTypeTemplateParmExpr>(call.getCallee()->IgnoreImplicit()) && call.getDirectCallee())
    return text_of_given_function(*call.getDirectCallee());
  const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(call.getCallee()->IgnoreImpCasts());
  if (!name || name->hasQualifier()) return nullptr;
  const Span whole = body.span(name->getSourceRange());
  const Span word = body.span(name->getLocation());
  if (!whole || !word || word.text() != name->getDecl()->getNameAsString()) return nullptr;

  CallText text{std::string(whole.text().substr(word.text().size())), std::vector<std::string>()};
  for (const clang::TemplateArgumentLoc& argument : name->template_arguments()) {
    // Clang's range of a type leaves out a qualifier at either end.
    const Span words = body.span(argument.getSourceRange());
    const std::string_view next = words ? unit.token_after(words).span.text() : "";
    const std::string_view before = words ? Span{whole.file, whole.begin, words.begin}.text() : "";
    const bool is_whole = words && whole.contains(words) && (next == "," || next.starts_with('>')) &&
                          before.find_last_of("<,") == before.find_last_not_of(" \t\r\n");
    if (!is_whole) text.template_arguments.reset();
    if (text.template_arguments) text.template_arguments->emplace_back(words.text());
  }
  if (text.template_arguments && call.getDirectCallee())
    add_defaults(unit, *call.getDirectCallee(), *text.template_arguments);
  return std::make_shared<CallText>(std::move(text));
}

}  // namespace autotune::rewriter
