#include "rewriter/frontend/declarations/definition.h"

#include <algorithm>
#include <map>
#include <span>

#include "rewriter/frontend/declarations/types.h"
#include "rewriter/frontend/parse/attributes.h"
#include "rewriter/frontend/parse/scan.h"

namespace autotune::rewriter {
namespace {

using llvm::dyn_cast;

class Describer {
 public:
  Describer(const Unit& unit, const SourceOptions& options, const Conditionals& conditionals,
            const clang::FunctionDecl& kernel)
      : unit_(unit), options_(options), conditionals_(conditionals), kernel_(kernel), written_(as_written(kernel)) {}

  Definition describe() {
    read_namespaces();
    if (written_.getBody()->getEndLoc().isMacroID()) {
      obstruct("a macro writes the kernel");
      return result_;
    }
    result_.whole = unit_.expansion_span(full_range(written_));
    result_.name = unit_.span(written_.getLocation());
    read_scopes();
    read_template();
    read_parameters();
    read_prototype();
    check_directives();
    check_statics();
    check_other_declarations();
    check_skipped_headers();
    check_name();
    if (const std::string cause = attribute_obstacles(unit_, kernel_).to_copy; !cause.empty()) obstruct(cause);
    return result_;
  }

  Definition describe_template() {
    if (written_.getEndLoc().isMacroID() || full_range(written_).getBegin().isMacroID()) {
      obstruct("a macro writes its template");
      return result_;
    }
    result_.whole = unit_.span(full_range(written_));
    result_.name = unit_.span(written_.getLocation());
    if (!written_.doesThisDeclarationHaveABody()) {
      const Unit::Token next = unit_.token_after(result_.whole);
      if (next.kind != clang::tok::semi) obstruct("its template's declaration goes on after the parameters");
      result_.whole.end = next.span.end;
    }
    read_template();
    read_parameters();
    check_directives();
    check_other_declarations();
    check_skipped_headers();
    check_name();
    return result_;
  }

 private:
  void obstruct(const std::string& cause, const Span& where = {}) {
    const Line line = where ? line_of(where) : unit_.line(written_.getLocation());
    if (!result_.copy_obstacle) result_.copy_obstacle = {"", line.place(), "the kernel cannot be copied: " + cause};
  }

  void check_name() {
    if (written_.getLocation().isMacroID() || written_.getQualifier())
      obstruct("its name is qualified or comes from a macro");
  }

  // The copy follows the original, so it sees the macros as the original leaves them.
  void check_directives() {
    const std::vector<Unit::Token> tokens = unit_.tokens(result_.whole);
    std::set<std::string_view> used;
    std::map<std::string_view, Span> lost;
    std::set<std::string_view> own;
    int depth = 0;
    for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
      if (!own.contains(tokens[at].span.text())) used.insert(tokens[at].span.text());
      if (tokens[at].kind != clang::tok::hash || !tokens[at].starts_line) continue;
      const Span& directive = tokens[at + 1].span;
      const std::string_view name = tokens[at + 2].span.text();
      if (directive.text().starts_with("if")) ++depth;
      const bool continues = directive.text() == "endif" || directive.text().starts_with("el");
      if (continues && depth == 0) obstruct("an #if starts before it and ends inside it", directive);
      if (directive.text() == "endif") --depth;
      if (directive.text() != "define" && directive.text() != "undef") continue;
      if (used.contains(name)) obstruct(fmt::format("it uses and then changes the macro {}", name), directive);
      if (directive.text() == "define") lost.erase(name);
      if (own.insert(name).second && directive.text() == "undef") lost[name] = directive;
    }
    if (depth > 0) obstruct("an #if starts inside it and ends after it");
    for (const auto& [name, where] : lost) obstruct(fmt::format("it undefines the macro {}", name), where);
  }

  // By tokens, since the tree holds neither lambdas nor skipped branches.
  void check_statics() {
    const std::vector<Unit::Token> tokens = unit_.tokens(unit_.expansion_span(written_.getBody()->getSourceRange()));
    const auto is_harmless = [](const Unit::Token& token) {
      const std::string_view word = token.span.text();
      return word == "const" || word == "constexpr" || word == "__shared__";
    };
    for (std::size_t at = 1; at + 2 < tokens.size(); ++at) {
      if (tokens[at].span.text() == "static" && std::none_of(&tokens[at - 1], &tokens[at + 2] + 1, is_harmless))
        obstruct("a second kernel would have its own static variable", tokens[at].span);
    }
  }

  void check_other_declarations() {
    for (const clang::FunctionDecl* each : written_.redecls()) {
      const clang::Decl* pattern = each->getDescribedFunctionTemplate();
      if ((pattern ? pattern : each)->getFriendObjectKind() != clang::Decl::FOK_None)
        obstruct("a class names it as a friend");
    }
    // In the build that compiles a skipped definition, the launch sites would call a function that is not there.
    std::set<Span> parsed;
    for (const clang::Decl* each : unit_.declarations()) parsed.insert(unit_.spelling_span(each->getLocation()));
    if (!result_.name) return;
    for (const Span& file : unit_.user_files()) {
      const std::vector<Unit::Token> tokens = unit_.tokens(file);
      for (auto token = tokens.begin(); token != tokens.end(); ++token) {
        if (token->span.text() == result_.name.text() && !parsed.contains(token->span) &&
            starts_kernel_definition({tokens.begin(), token}, {token + 1, tokens.end()}))
          obstruct("an #if gives another build another definition of it", token->span);
      }
    }
  }

  // Only a kernel that some build leaves out can have a rival.
  void check_skipped_headers() {
    if (conditionals_.is_compiled_with(written_.getLocation(), {})) return;
    Scanner scanner(unit_, options_, written_.getNameAsString());
    std::set<const ScannedFile*> parsed;
    for (const Span& file : unit_.user_files()) parsed.insert(scanner.file(file.file->path));
    for (const ScannedFile* file : scanner.scan({options_}).files) {
      if (!parsed.contains(file) && std::ranges::count(file->mentions, Mention::Form::kDefinition, &Mention::form) > 0)
        obstruct("an #if gives another build the definition of it in " + name_for_messages(file->source.path));
    }
  }

  // Whether it is a macro that some build defines with a comma.
  bool may_add_parameters(const Unit::Token& word) const {
    return std::ranges::any_of(conditionals_.changes_of(word.span.text()), [](const Conditionals::Placed* change) {
      int depth = 0;
      return std::ranges::any_of(MacroText(change->directive).body, [&](const Unit::Token& token) {
        depth += token.kind == clang::tok::l_paren || token.kind == clang::tok::less;
        depth -= token.kind == clang::tok::r_paren || token.kind == clang::tok::greater;
        return depth == 0 && token.kind == clang::tok::comma;
      });
    });
  }

  // The tokens are those before and after a name.
  static bool starts_kernel_definition(std::span<const Unit::Token> before, std::span<const Unit::Token> after) {
    const auto ends_declarator = [](const Unit::Token& token) {
      return token.kind == clang::tok::semi || token.kind == clang::tok::l_brace || token.kind == clang::tok::r_brace;
    };
    const auto end = std::ranges::find_if(after, ends_declarator);
    if (end == after.end() || after[0].kind != clang::tok::l_paren || end->kind != clang::tok::l_brace) return false;
    const auto start = std::find_if(before.rbegin(), before.rend(), ends_declarator);
    return std::any_of(before.rbegin(), start,
                       [](const Unit::Token& each) { return each.span.text() == "__global__"; });
  }

  void read_namespaces() {
    for (const clang::DeclContext* scope = written_.getDeclContext(); scope; scope = scope->getParent()) {
      if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope))
        result_.namespaces.insert(result_.namespaces.begin(), {space->getName().str(), space->isInline()});
    }
  }

  void read_scopes() {
    const clang::Decl* outermost = &written_;
    for (const clang::DeclContext* scope = written_.getLexicalDeclContext(); !scope->isTranslationUnit();
         scope = scope->getLexicalParent()) {
      const auto* linkage = dyn_cast<clang::LinkageSpecDecl>(scope);
      if (linkage && !linkage->hasBraces()) {
        read_linkage(*linkage);
        continue;
      }
      result_.has_c_linkage_block |= linkage && linkage->getLanguage() == clang::LinkageSpecLanguageIDs::C;
      outermost = llvm::cast<clang::Decl>(scope);
    }
    result_.lead = lead_of(unit_, written_);
    result_.file_scope = lead_of(unit_, *outermost);
  }

  void read_linkage(const clang::LinkageSpecDecl& linkage) {
    result_.c_linkage = Span{};
    if (linkage.getExternLoc().isMacroID()) return;
    const Span keyword = unit_.span(linkage.getExternLoc());
    result_.c_linkage =
        Span{keyword.file, keyword.begin, unit_.token_after(unit_.token_after(keyword).span).span.begin};
  }

  void read_template() {
    const clang::FunctionTemplateDecl* pattern = written_.getDescribedFunctionTemplate();
    if (!pattern) return;
    const clang::TemplateParameterList& parameters = *pattern->getTemplateParameters();
    const Span header = unit_.span(parameters.getSourceRange());
    result_.template_header = header ? header.text() : "template";
    if (!header) obstruct("a macro writes its template parameters");

    std::vector<std::string> names;
    for (const clang::NamedDecl* parameter : parameters) {
      names.push_back(parameter->getNameAsString());
      if (const auto* value = llvm::dyn_cast<clang::NonTypeTemplateParmDecl>(parameter))
        result_.template_values.emplace(value->getType().getAsString(), names.back());
      check_template_parameter(*parameter);
    }
    result_.template_arguments = fmt::format("<{}>", fmt::join(names, ", "));
  }

  void check_template_parameter(const clang::NamedDecl& parameter) {
    const auto* type = dyn_cast<clang::TemplateTypeParmDecl>(&parameter);
    const auto* value = dyn_cast<clang::NonTypeTemplateParmDecl>(&parameter);
    if ((type && type->defaultArgumentWasInherited()) || (value && value->defaultArgumentWasInherited()))
      obstruct("an earlier declaration holds its default template arguments");
    has_template_defaults_ |= (type && type->hasDefaultArgument()) || (value && value->hasDefaultArgument());
  }

  void read_parameters() {
    const clang::FunctionTypeLoc type = written_.getFunctionTypeLoc();
    const Span parentheses = type ? unit_.span(type.getParensRange()) : Span{};
    if (!parentheses || type.getLParenLoc().isMacroID()) return obstruct("a macro writes its parameters");
    result_.parameters = {parentheses.file, parentheses.begin + 1, parentheses.end - 1};
    if (std::ranges::count(unit_.tokens(result_.parameters), clang::tok::hash, &Unit::Token::kind) > 0)
      return obstruct("its parameters depend on an #if");
    for (const Unit::Token& token : unit_.tokens(result_.parameters)) {
      if (may_add_parameters(token)) return obstruct("a macro writes some of its parameters, or may in another build");
    }

    Span previous = result_.parameters.start();
    for (const clang::ParmVarDecl* parameter : written_.parameters()) {
      Span text = unit_.expansion_span(parameter->getSourceRange());
      if (parameter->getLocation().isMacroID() || text.begin < previous.end)
        return obstruct("a macro writes one of its parameters");
      // Clang's range leaves out a leading `const`.
      Span before = previous;
      for (const Unit::Token& token : unit_.tokens({text.file, previous.end, text.begin}))
        if (token.kind == clang::tok::comma && before == previous) before = token.span;
      text.begin = unit_.token_after(before).span.begin;
      previous = text;
      if (macro_at(unit_, unit_.token_after(text).span.text(), parameter->getLocation()) && !parameter->hasAttrs())
        return obstruct("a macro writes some of its parameters, or may in another build");
      result_.host_parameters.push_back(host_parameter(*parameter, text));
    }
  }

  // The host function must name each parameter, and none may hide the kernel.
  std::string host_name(const clang::ParmVarDecl& parameter) const {
    std::string name = parameter.getNameAsString();
    if (!name.empty() && name != written_.getNameAsString()) return name;
    if (name.empty()) name = fmt::format("unused{}", parameter.getFunctionScopeIndex());
    for (const std::set<std::string> taken = unit_.identifiers(); taken.contains(name);) name += '_';
    return name;
  }

  Definition::HostParameter host_parameter(const clang::ParmVarDecl& parameter, const Span& text) {
    Definition::HostParameter result{.name = host_name(parameter)};
    if (parameter.hasDefaultArg()) {
      const Span value = unit_.expansion_span(parameter.getDefaultArgRange());
      if (value) result.default_value = value.text();
    }
    std::size_t copied = text.begin;
    const Span name = parameter.getName().empty() ? Span{} : unit_.span(parameter.getLocation());
    for (const Unit::Token& token : unit_.tokens(text)) {
      if (token.kind == clang::tok::equal && token.span.begin >= name.end) break;
      if (token.span.text() == "__grid_constant__" || token.span.text() == "__restrict__") continue;
      if (token.span.begin > copied && !result.declaration.empty()) result.declaration += ' ';
      result.declaration += token.span == name ? result.name : token.span.text();
      copied = token.span.end;
    }
    if (name) return result;
    if (result.declaration.ends_with(']') || result.declaration.ends_with(')'))
      obstruct("an array or function parameter has no name");
    result.declaration += " " + result.name;
    return result;
  }

  // The first in the kernel's file and namespace. Default template arguments could not be given there and again.
  void read_prototype() {
    for (const clang::FunctionDecl* each = written_.getPreviousDecl(); each; each = each->getPreviousDecl()) {
      const Span text = unit_.expansion_span(each->getSourceRange());
      const clang::DeclContext* scope = each->getLexicalDeclContext()->getRedeclContext();
      if (text.file != result_.whole.file || !scope->Equals(written_.getDeclContext()->getRedeclContext())) continue;
      const Unit::Token next = unit_.token_after(text);
      if (next.kind == clang::tok::semi && !has_template_defaults_) result_.prototype = next.span.finish();
    }
  }

  const Unit& unit_;
  const SourceOptions& options_;
  const Conditionals& conditionals_;
  const clang::FunctionDecl& kernel_;
  const clang::FunctionDecl& written_;
  Definition result_;
  bool has_template_defaults_ = false;
};

}  // namespace

Span lead_of(const Unit& unit, const clang::Decl& declaration) {
  Span lead = unit.expansion_span(full_range(declaration)).start();
  const clang::RawComment* comment = unit.context().getRawCommentForDeclNoCache(&declaration);
  if (!lead || !comment || comment->isTrailingComment()) return lead;
  const std::size_t begin = unit.sources().getFileOffset(comment->getBeginLoc());
  const std::size_t end = unit.sources().getFileOffset(comment->getEndLoc());
  const bool is_adjacent = end <= lead.begin && std::ranges::count(Span{lead.file, end, lead.begin}.text(), '\n') <= 1;
  return is_adjacent ? Span{lead.file, begin, begin} : lead;
}

clang::SourceRange full_range(const clang::Decl& declaration) {
  clang::SourceRange range = declaration.getSourceRange();
  if (const clang::TemplateDecl* pattern = declaration.getDescribedTemplate()) range.setBegin(pattern->getBeginLoc());
  const auto* linkage = dyn_cast<clang::LinkageSpecDecl>(declaration.getLexicalDeclContext());
  if (linkage && !linkage->hasBraces()) range.setBegin(linkage->getBeginLoc());
  return range;
}

const clang::FunctionDecl& primary_of(const clang::FunctionDecl& function) {
  const clang::FunctionTemplateDecl* primary = function.getPrimaryTemplate();
  const clang::FunctionDecl* written = primary ? primary->getTemplatedDecl() : &function;
  if (written->getDefinition()) return *written->getDefinition();
  return *(written->getDescribedFunctionTemplate() ? written->getFirstDecl() : written);
}

const clang::FunctionDecl& as_written(const clang::FunctionDecl& kernel) {
  const clang::FunctionDecl* pattern = kernel.getTemplateInstantiationPattern();
  return *(pattern ? pattern : &kernel);
}

Definition describe_definition(const Unit& unit, const SourceOptions& options, const Conditionals& conditionals,
                               const clang::FunctionDecl& kernel) {
  return Describer(unit, options, conditionals, kernel).describe();
}

Definition describe_template(const Unit& unit, const SourceOptions& options, const Conditionals& conditionals,
                             const clang::FunctionDecl& pattern) {
  return Describer(unit, options, conditionals, pattern).describe_template();
}

}  // namespace autotune::rewriter
