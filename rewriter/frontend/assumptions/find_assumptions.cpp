#include "rewriter/frontend/assumptions/find_assumptions.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "rewriter/frontend/assumptions/named_constants.h"
#include "rewriter/frontend/assumptions/preprocessor_assumptions.h"
#include "rewriter/frontend/assumptions/repeated_lambda.h"
#include "rewriter/frontend/declarations/closures.h"
#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/declarations/types.h"
#include "rewriter/frontend/parse/scan.h"
#include "rewriter/frontend/tokens.h"

namespace autotune::rewriter {
namespace {

using Kind = Assumption::Kind;
using Origin = Assumption::Origin;
using llvm::dyn_cast;

// Finds the structs and enums that a type names, at any depth.
void collect_tags(const clang::TemplateArgument& argument, std::vector<const clang::TagDecl*>& tags) {
  if (argument.getKind() == clang::TemplateArgument::Pack)
    for (const clang::TemplateArgument& each : argument.pack_elements()) collect_tags(each, tags);
  if (argument.getKind() != clang::TemplateArgument::Type) return;
  const clang::Type* type = argument.getAsType().getTypePtr();
  while (type->getPointeeOrArrayElementType() != type) type = type->getPointeeOrArrayElementType();
  const clang::TagDecl* tag = type->getAsTagDecl();
  if (const auto* instance = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(tag)) {
    for (const clang::TemplateArgument& each : instance->getTemplateArgs().asArray()) collect_tags(each, tags);
    tag = instance->getSpecializedTemplate()->getTemplatedDecl();
  }
  if (tag) tags.push_back(tag->getFirstDecl());
}

// The declaration at namespace scope that holds this one, as it is written.
const clang::Decl& outermost_of(const clang::Decl& declaration) {
  const clang::Decl* each = &declaration;
  for (;; each = llvm::cast<clang::Decl>(each->getLexicalDeclContext())) {
    if (const clang::FunctionDecl* function = each->getAsFunction()) each = &as_written(*function);
    const auto* record = dyn_cast<clang::CXXRecordDecl>(each);
    if (record && !record->isLambda() && record->getTemplateInstantiationPattern())
      each = record->getTemplateInstantiationPattern();
    if (each->getLexicalDeclContext()->getRedeclContext()->isFileContext()) return *each;
  }
}

clang::SourceRange tested_range(const clang::FunctionDecl& kernel, const clang::CXXRecordDecl* late) {
  if (!late) return full_range(as_written(kernel));
  const clang::CXXRecordDecl* pattern = late->getTemplateInstantiationPattern();
  return {full_range(outermost_of(*late)).getBegin(),
          late->isLambda() ? range_of(*late).getEnd() : (pattern ? pattern : late)->getBraceRange().getEnd()};
}

// For conditions beside the kernel or, given one, at its late argument.
class Finder {
 public:
  Finder(const Unit& unit, const Conditionals& conditionals, const clang::FunctionDecl& kernel, const Reach& reach,
         const clang::CXXRecordDecl* late = nullptr)
      : unit_(unit),
        conditionals_(conditionals),
        kernel_(kernel),
        written_(as_written(kernel)),
        late_(late),
        range_(unit.sources().getExpansionRange(tested_range(kernel, late)).getAsRange()),
        own_files_(conditionals.files_brought_by(range_.getEnd())),
        reach_(reach),
        text_(unit, conditionals, reach),
        preprocessor_(unit, conditionals, text_, range_, result_) {}

  // The one template argument that is a struct which code beside the kernel cannot name. Null for none, or several.
  std::pair<const clang::NamedDecl*, const clang::CXXRecordDecl*> late_argument() const {
    std::vector<std::pair<const clang::NamedDecl*, const clang::CXXRecordDecl*>> found;
    const clang::TemplateArgumentList* arguments = kernel_.getTemplateSpecializationArgs();
    for (unsigned index = 0; written_.getDescribedFunctionTemplate() && index < arguments->size(); ++index) {
      if (arguments->get(index).getKind() != clang::TemplateArgument::Type) continue;
      const clang::QualType type = arguments->get(index).getAsType();
      const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
      if (record && record->hasDefinition() && unit_.is_users(record->getLocation()) && !type.hasQualifiers() &&
          (record->isLambda() ? is_extended(*record) : record->getIdentifier() != nullptr) && !is_in_sight(*record))
        found.emplace_back(written_.getDescribedTemplateParams()->getParam(index), record->getDefinition());
    }
    return found.size() == 1 ? found[0] : decltype(found)::value_type();
  }

  // Without the template parameter `left_out`.
  Assumptions find(const clang::NamedDecl* left_out = nullptr) {
    NamedConstants constants;
    for (const clang::Decl* each : reach_.declarators) {
      constants.TraverseDecl(each);
      if (const auto* alias = dyn_cast<clang::TypedefNameDecl>(each)) add_alias(*alias);
    }
    for (const clang::ValueDecl* each : constants.named) add_constant(*each);
    note_constant_macros(constants.required);
    add_includers_declarations();
    if (late_) {
      add_surrounding_templates();
      if (late_->isLambda()) add_repetition();
    } else if (written_.getDescribedFunctionTemplate()) {
      add_template_arguments(*written_.getDescribedTemplateParams(), *kernel_.getTemplateSpecializationArgs(),
                             left_out);
    }
    return result_;
  }

 private:
  void obstruct(const std::string& cause, clang::SourceLocation location) {
    if (!result_.obstacle) result_.obstacle = {"", unit_.line(location).place(), cause};
  }

  // Whether host code beside the kernel can name it, and sees what the device does.
  bool can_test(const clang::NamedDecl& declaration) const {
    const clang::SourceLocation location = declaration.getLocation();
    for (const clang::Decl* each = &declaration; !each->getDeclContext()->isFileContext();
         each = llvm::cast<clang::Decl>(each->getDeclContext())) {
      const auto* record = dyn_cast<clang::CXXRecordDecl>(each->getDeclContext());
      if (each->getAccess() == clang::AS_private || each->getAccess() == clang::AS_protected ||
          (record && (!record->getIdentifier() || llvm::isa<clang::ClassTemplateSpecializationDecl>(record))))
        return false;
    }
    return unit_.is_users(location) && !declaration.isTemplated() && !declaration.getParentFunctionOrMethod() &&
           !llvm::isa<clang::VarTemplateSpecializationDecl>(declaration) &&
           is_before(unit_, location, range_.getBegin()) &&
           macro_at(unit_, declaration.getName(), range_.getEnd()) == nullptr &&
           !preprocessor_.depends_on_architecture(conditionals_.branch_at(location));
  }

  // No parameter or variable of the kernel, and nothing in its namespace, may hide it.
  std::string name_of(const clang::NamedDecl& declaration) const {
    std::string name;
    llvm::raw_string_ostream stream(name);
    declaration.printQualifiedName(stream, printing_policy(unit_.context()));
    const std::string first = name.substr(0, name.find(':'));
    const auto hides_it = [&](const clang::Decl* each) {
      const auto* named = dyn_cast<clang::NamedDecl>(each);
      return named && named->getNameAsString() == first;
    };
    const clang::TemplateParameterList* parameters = written_.getDescribedTemplateParams();
    const bool may_be_hidden = late_ || !written_.getDeclContext()->getRedeclContext()->isTranslationUnit() ||
                               llvm::any_of(written_.decls(), hides_it) ||
                               llvm::any_of(written_.parameters(), hides_it) ||
                               (parameters && llvm::any_of(*parameters, hides_it));
    return may_be_hidden ? "::" + name : name;
  }

  // One that names another of the user's, or a macro, follows from that.
  void add_alias(const clang::TypedefNameDecl& alias) {
    const clang::QualType type = alias.getUnderlyingType();
    const clang::SourceRange words = alias.getTypeSourceInfo()->getTypeLoc().getSourceRange();
    if (!can_test(alias) || words.getBegin().isMacroID()) return;
    const auto* inner = type->getAs<clang::TypedefType>();
    const clang::TagDecl* tag = type->getAsTagDecl();
    const bool is_library_type = tag && !unit_.is_users(tag->getLocation()) &&
                                 !llvm::isa<clang::ClassTemplateSpecializationDecl>(tag) &&
                                 !llvm::isa<clang::DecltypeType>(type);
    const bool is_plain = inner ? !unit_.is_users(inner->getDecl()->getLocation()) &&
                                      inner->getDecl()->getDeclContext()->getRedeclContext()->isFileContext() &&
                                      !type->getAs<clang::TemplateSpecializationType>()
                                : llvm::isa<clang::BuiltinType>(type) || is_library_type;
    if (is_plain)
      result_.all.push_back({Kind::kType, Origin::kSource, name_of(alias), full_name(unit_.context(), type)});
  }

  bool is_top_level_local(const clang::ValueDecl& declaration) const {
    return !late_ && llvm::any_of(written_.getBody()->children(), [&](const clang::Stmt* statement) {
      const auto* list = llvm::dyn_cast_or_null<clang::DeclStmt>(statement);
      return list && llvm::is_contained(list->decls(), &declaration);
    });
  }

  // One whose value has a name in it follows from that.
  void add_constant(const clang::ValueDecl& constant) {
    const clang::Expr& value = *value_of_constant(constant);
    const Span words = unit_.expansion_span(value.getSourceRange());
    const bool is_local = is_top_level_local(constant);
    if (!words || value.isValueDependent() || macro_at(unit_, constant.getName(), range_.getEnd()) ||
        !constant.getType()->isIntegralOrUnscopedEnumerationType() ||
        std::ranges::count(unit_.tokens(words), clang::tok::raw_identifier, &Unit::Token::kind) > 0 ||
        !(is_local || can_test(constant)))
      return;
    clang::Expr::EvalResult number;
    if (!value.EvaluateAsInt(number, unit_.context()) || !number.Val.getInt().isRepresentableByInt64()) return;
    result_.all.push_back({.kind = Kind::kNumber,
                           .origin = Origin::kSource,
                           .subject = is_local ? constant.getNameAsString() : name_of(constant),
                           .value = std::to_string(number.Val.getInt().getExtValue()),
                           .is_local = is_local});
  }

  // Those that these expressions use, also through named constants, functions and other macros.
  void note_constant_macros(std::vector<const clang::Stmt*> pending) {
    std::set<std::string> names;
    for (std::set<const clang::Stmt*> seen; !pending.empty();) {
      const clang::Stmt* next = pending.back();
      pending.pop_back();
      const Span words = unit_.expansion_span(next->getSourceRange());
      if (!seen.insert(next).second || !words) continue;
      NamedConstants inner;
      inner.TraverseStmt(next);
      for (const clang::ValueDecl* each : inner.named) pending.push_back(value_of_constant(*each));
      pending.insert(pending.end(), inner.evaluated.begin(), inner.evaluated.end());
      for (const Unit::Token& token : unit_.tokens(words))
        add_with_expansion(token.span.text(), next->getBeginLoc(), names);
    }
    for (Assumption& each : result_.all) each.is_constant = each.is_number && names.contains(each.subject);
  }

  void add_with_expansion(std::string_view name, clang::SourceLocation location, std::set<std::string>& names) const {
    const clang::MacroInfo* macro = macro_at(unit_, name, location);
    if (macro == nullptr || !names.emplace(name).second) return;
    for (const clang::Token& token : macro->tokens())
      if (token.getIdentifierInfo()) add_with_expansion(token.getIdentifierInfo()->getName(), location, names);
  }

  // Another file that includes the kernel's may give these names other meanings. One mark stands for a whole file.
  void add_includers_declarations() {
    std::set<const SourceFile*> marked = own_files_;
    for (std::size_t index = 0; index < reach_.spans.size(); ++index) {
      const Span& span = reach_.spans[index];
      const clang::Decl& declaration = *reach_.declarations[index];
      const bool only_imports = llvm::isa<clang::UsingDirectiveDecl, clang::UsingDecl>(declaration);
      const clang::FunctionDecl* function = declaration.getAsFunction();
      if (only_imports || (function && !function->doesThisDeclarationHaveABody()) || !marked.insert(span.file).second)
        continue;
      if (!is_before(unit_, declaration.getLocation(), range_.getBegin()))
        return obstruct("the kernel uses this, and another file that includes the kernel's may define it otherwise",
                        declaration.getLocation());
      result_.all.push_back({.kind = Kind::kCompiled, .place = span.start(), .is_about_includer = true});
    }
  }

  // Whether code beside the kernel can name the type, in every file that includes the kernel's.
  bool is_in_sight(const clang::TagDecl& tag) const {
    const bool is_private = tag.getAccess() == clang::AS_private || tag.getAccess() == clang::AS_protected;
    if (is_private || !tag.hasNameForLinkage() || tag.getParentFunctionOrMethod() ||
        !is_before(unit_, tag.getLocation(), range_.getEnd()))
      return false;
    const SourceFile& own = *unit_.line(range_.getEnd()).file;
    if (&own == &unit_.main_file()) return true;
    if (unit_.is_users(tag.getLocation())) return own_files_.contains(unit_.line(tag.getLocation()).file);
    // A library's header that the kernel's file includes may have been included earlier by another.
    const clang::SourceManager& sources = unit_.sources();
    for (clang::SourceLocation at = sources.getFileLoc(tag.getLocation()); at.isValid();
         at = sources.getIncludeLoc(sources.getFileID(at))) {
      const std::string name = std::filesystem::path(sources.getFilename(at).str()).filename().string();
      if (name.empty() || own_files_.contains(unit_.line(at).file)) return true;
      if (!sources.isInMainFile(at) && own.text.find(name) != std::string::npos) return true;
    }
    return false;
  }

  void give_up(const std::string& cause) {
    obstruct("its other instantiations could not be told from this one: " + cause,
             late_ ? late_->getLocation() : written_.getLocation());
  }

  void add_surrounding_templates() {
    for (const clang::DeclContext* scope = late_; !scope->isFileContext(); scope = scope->getParent()) {
      const auto* function = dyn_cast<clang::FunctionDecl>(scope);
      if (function && function->isTemplateInstantiation()) {
        const clang::FunctionDecl& pattern = as_written(*function);
        if (pattern.getNumTemplateParameterLists() > 0)
          return give_up("it is outside the class template that it belongs to");
        if (pattern.getDescribedTemplateParams() && function->getTemplateSpecializationArgs())
          add_template_arguments(*pattern.getDescribedTemplateParams(), *function->getTemplateSpecializationArgs());
      }
      const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(scope);
      if (!instance || instance->isExplicitSpecialization()) continue;
      const clang::ClassTemplateDecl* pattern =
          instance->getTemplateInstantiationPattern()->getDescribedClassTemplate();
      if (!pattern) return give_up("it is in a partial specialisation");
      add_template_arguments(*pattern->getTemplateParameters(), instance->getTemplateArgs());
    }
  }

  // Which of the lambdas it is that a macro makes of one text.
  void add_repetition() {
    const auto names = names_that_tell_apart(unit_, *late_);
    bool is_told = names.has_value();
    for (const clang::NamedDecl* each : names.value_or(std::vector<const clang::NamedDecl*>())) {
      const std::string name = each->getNameAsString();
      const auto* variable = dyn_cast<clang::VarDecl>(each);
      const clang::QualType type =
          (variable ? variable->getType() : llvm::cast<clang::TypedefNameDecl>(each)->getUnderlyingType())
              .getCanonicalType();
      std::vector<const clang::TagDecl*> tags;
      collect_tags(type.getNonReferenceType(), tags);
      is_told &= std::ranges::all_of(tags, [&](const clang::TagDecl* tag) { return is_in_sight(*tag); });
      result_.all.push_back({Kind::kType, Origin::kInstantiation, variable ? "decltype(" + name + ")" : name,
                             full_name(unit_.context(), type)});
      if (!variable || !variable->isUsableInConstantExpressions(unit_.context())) continue;
      const clang::APValue* value = variable->evaluateValue();
      is_told &= value && value->isInt() && type->isIntegralOrUnscopedEnumerationType();
      if (is_told)
        result_.all.push_back({Kind::kNumber, Origin::kInstantiation, name, llvm::toString(value->getInt(), 10)});
    }
    if (!is_told) give_up("a macro writes the lambda several times, after declarations that cannot be tested");
  }

  // Host code cannot compare the addresses of device functions, but it can compare types that hold them.
  void add_function_argument(const clang::NonTypeTemplateParmDecl& parameter, const clang::ValueDecl& argument) {
    const auto* function = dyn_cast<clang::FunctionDecl>(&argument);
    if (!function || !parameter.getType()->isFunctionPointerType() || function->isCXXClassMember() ||
        !function->getDeclContext()->getRedeclContext()->lookup(function->getDeclName()).isSingleResult())
      return give_up("a template argument is the address of a variable, a method or an overloaded function");
    const clang::FunctionDecl* pattern =
        function->getPrimaryTemplate() ? function->getPrimaryTemplate()->getTemplatedDecl() : function;
    std::vector<const clang::TagDecl*> tags;
    if (const clang::TemplateArgumentList* arguments = function->getTemplateSpecializationArgs())
      for (const clang::TemplateArgument& each : arguments->asArray()) collect_tags(each, tags);
    const clang::SourceLocation place = pattern->getFirstDecl()->getLocation();
    if (!tags.empty() || !is_before(unit_, place, range_.getBegin()) || !own_files_.contains(unit_.line(place).file))
      return give_up(
          fmt::format("its template argument '{}' cannot be named where the kernel is", function->getNameAsString()));
    preprocessor_.require_compiled(place);

    std::string name;
    llvm::raw_string_ostream stream(name);
    function->getNameForDiagnostic(stream, printing_policy(unit_.context()), true);
    const auto holder = [](const std::string& pointer) {
      return fmt::format("std::integral_constant<decltype({0}), {0}>", pointer);
    };
    result_.all.push_back(
        {Kind::kType, Origin::kInstantiation, holder(parameter.getNameAsString()), holder("&::" + name)});
  }

  void add_template_arguments(const clang::TemplateParameterList& list, const clang::TemplateArgumentList& arguments,
                              const clang::NamedDecl* left_out = nullptr) {
    for (unsigned index = 0; index < list.size(); ++index) {
      const clang::TemplateArgument& argument = arguments.get(index);
      Assumption assumption{Kind::kNumber, Origin::kInstantiation, list.getParam(index)->getNameAsString()};
      if (list.getParam(index) == left_out && !assumption.subject.empty()) continue;
      const auto* value = dyn_cast<clang::NonTypeTemplateParmDecl>(list.getParam(index));
      const bool is_type = argument.getKind() == clang::TemplateArgument::Type;
      if (argument.getKind() == clang::TemplateArgument::Declaration && !assumption.subject.empty()) {
        add_function_argument(*value, *argument.getAsDecl());
        continue;
      }
      if (assumption.subject.empty() || (!is_type && argument.getKind() != clang::TemplateArgument::Integral))
        return give_up("a template parameter is unnamed, a pack, or no type, integer or function");
      if (value && value->getType()->getContainedDeducedType()) return give_up("a template parameter is declared auto");

      std::vector<const clang::TagDecl*> tags;
      collect_tags(argument, tags);
      for (const clang::TagDecl* tag : tags) {
        if (!is_in_sight(*tag))
          return give_up(
              fmt::format("its template argument '{}' is not declared where the kernel is", tag->getNameAsString()));
        preprocessor_.require_compiled(tag->getLocation());
      }
      if (is_type) {
        assumption.kind = Kind::kType;
        assumption.value = full_name(unit_.context(), argument.getAsType());
      } else {
        llvm::raw_string_ostream stream(assumption.value);
        argument.print(printing_policy(unit_.context()), stream, false);
      }
      result_.all.push_back(assumption);
    }
  }

  const Unit& unit_;
  const Conditionals& conditionals_;
  const clang::FunctionDecl& kernel_;
  const clang::FunctionDecl& written_;
  const clang::CXXRecordDecl* late_;
  clang::SourceRange range_;
  std::set<const SourceFile*> own_files_;
  const Reach& reach_;
  Assumptions result_;
  ReachedText text_;
  PreprocessorAssumptions preprocessor_;
};

// In any build. Such code would then name the kernel for the marked lambda, which is never launched.
bool is_named_but_to_launch(const Unit& unit, const clang::FunctionDecl& kernel) {
  const std::string name = kernel.getNameAsString();
  return std::ranges::any_of(unit.user_files(), [&](const Span& file) {
    const std::vector<Unit::Token> tokens = unit.tokens(file);
    for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
      if (tokens[at].span.text() != name) continue;
      const std::size_t next = (tokens[at + 1].kind == clang::tok::less ? closing_of(tokens, at + 1) : at) + 1;
      if (next >= tokens.size() || (tokens[next].span.text() != "<<<" && tokens[next].kind != clang::tok::l_paren))
        return true;
    }
    return false;
  });
}

// Why the argument cannot be marked where it is written, or nothing.
std::string obstacle_to_mark(const Unit& unit, const clang::FunctionDecl& kernel, const clang::CXXRecordDecl& late) {
  const clang::SourceRange range = tested_range(kernel, &late);
  if (!is_before(unit, as_written(kernel).getEndLoc(), range.getBegin()))
    return "it is written before the kernel's definition";
  if (range.getEnd().isMacroID() && !(late.isLambda() && unit.span(range_of(late)))) return "a macro writes it";
  if (!late.isLambda()) return {};
  if (is_named_but_to_launch(unit, kernel)) return "the program takes the kernel's address";
  // The host function turns the marked lambda back into the plain one.
  for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
    if (closure_of(parameter->getType()) != &late &&
        full_name(unit.context(), parameter->getType().getCanonicalType()).find(closure_name(late)) !=
            std::string::npos)
      return "the kernel takes it inside another type";
  }
  const std::set<std::string> names = unit.identifiers();
  const auto asks_for_type = [](const std::string& name) { return name.starts_with("__nv_is_extended_"); };
  return std::ranges::any_of(names, asks_for_type) ? "the program asks nvcc which types are lambdas" : "";
}

bool tests_only_architecture(const Assumption& assumption) {
  return assumption.kind == Kind::kCondition &&
         std::ranges::all_of(tokens_in(assumption.subject), [](const auto& token) {
           return token.kind != TextToken::Kind::kWord || token.text == "defined" || token.text == "__CUDA_ARCH__";
         });
}

void add_late_argument(const Unit& unit, const Conditionals& conditionals, const clang::FunctionDecl& kernel,
                       const Reach& reach, const clang::CXXRecordDecl& record, Assumptions& result) {
  const auto obstruct = [&](const std::string& cause) {
    if (!result.obstacle) {
      result.obstacle = {"", unit.line(record.getLocation()).place(),
                         "this template argument could not be told from the kernel's others: " + cause};
    }
  };
  if (const std::string cause = obstacle_to_mark(unit, kernel, record); !cause.empty()) return obstruct(cause);
  const Assumptions there = Finder(unit, conditionals, kernel, reach, &record).find();
  if (!result.obstacle) result.obstacle = there.obstacle;

  LateArgument& late = *result.late;
  const clang::SourceLocation end = tested_range(kernel, &record).getEnd();
  late.lead = lead_of(unit, outermost_of(record));
  late.text = unit.span(record.isLambda() ? range_of(record) : end);
  late.name = record.getNameAsString();
  late.ends_private = record.isClass() || llvm::any_of(record.decls(), llvm::IsaPred<clang::AccessSpecDecl>);
  for (const Assumption& each : there.all) {
    if (each.is_for_device && !tests_only_architecture(each)) obstruct("it depends on the architecture");
    (each.is_for_device ? result.all : late.assumptions).push_back(each);
  }
  // A build may have this text without the kernel's.
  const clang::FunctionDecl& written = as_written(kernel);
  if (!conditionals.is_compiled_with(written.getLocation(), end) ||
      !conditionals.files_brought_by(unit.sources().getFileLoc(end)).contains(unit.line(written.getLocation()).file))
    late.assumptions.push_back({.kind = Kind::kCompiled, .place = lead_of(unit, written)});
}

}  // namespace

Assumptions find_assumptions(const Unit& unit, const Conditionals& conditionals, const clang::FunctionDecl& kernel) {
  const Reach reach = find_reach(unit, kernel, Follow::kWhatDecides);
  Finder beside_kernel(unit, conditionals, kernel, reach);
  const auto [parameter, record] = beside_kernel.late_argument();
  if (!record) return beside_kernel.find();
  const Reach of_template = find_reach(unit, as_written(kernel), Follow::kWhatDecides);
  Assumptions result = Finder(unit, conditionals, kernel, of_template).find(parameter);
  result.late = LateArgument{parameter->getNameAsString()};
  add_late_argument(unit, conditionals, kernel, reach, *record, result);
  return result;
}

}  // namespace autotune::rewriter
