#include "rewriter/frontend/trees/function_body.h"

#include <clang/Lex/PreprocessingRecord.h>

#include <algorithm>
#include <set>

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/parse/macro_log.h"
#include "rewriter/frontend/tokens.h"
#include "rewriter/frontend/trees/written_out_macro.h"
#include "rewriter/tree/renamed_parameter.h"

namespace autotune::rewriter {
namespace {

// With the blanks before it, and all up to the next line.
Span whole_lines(const Span& directive) {
  const std::string& text = directive.file->text;
  std::size_t end = directive.end;
  for (std::size_t comment = 0;
       (comment = text.find("/*", end)) < text.find('\n', end) && comment <= text.find("//", end);)
    end = std::min(text.find("*/", comment + 2), text.size() - 2) + 2;
  return {directive.file, text.find_last_not_of(" \t", directive.begin - 1) + 1,
          std::min(text.find('\n', end), text.size() - 1) + 1};
}

// The words of some text, and of the macros that it names at any depth.
std::set<std::string_view> words_reached(const Unit& unit, const Span& text, clang::SourceLocation location) {
  std::vector<std::string_view> pending;
  for (const Unit::Token& token : unit.tokens(text))
    if (token.kind == clang::tok::raw_identifier) pending.push_back(token.span.text());
  std::set<std::string_view> seen;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    const clang::MacroInfo* macro = seen.insert(name).second ? macro_at(unit, name, location) : nullptr;
    for (const clang::Token& token : macro ? macro->tokens() : llvm::ArrayRef<clang::Token>()) {
      if (token.is(clang::tok::identifier)) pending.push_back(token.getIdentifierInfo()->getName());
      if (token.is(clang::tok::hashhash)) seen.insert("##");
      if (token.is(clang::tok::hash)) seen.insert("#");
    }
  }
  return seen;
}

// Whether the use of a macro would give other tokens on another line, or a second time.
bool depends_on_place(const Unit& unit, const Span& use, clang::SourceLocation location) {
  const std::set<std::string_view> words = words_reached(unit, use, location);
  return words.contains("__LINE__") || words.contains("__COUNTER__");
}

// Whether a macro in the body may quote or paste one of these words.
bool may_be_taken_as_text(const Unit& unit, clang::SourceRange body, const std::vector<Span>& words) {
  for (const clang::PreprocessedEntity* entity :
       unit.preprocessor().getPreprocessingRecord()->getPreprocessedEntitiesInRange(body)) {
    const Span use =
        llvm::isa_and_nonnull<clang::MacroExpansion>(entity) ? unit.expansion_span(entity->getSourceRange()) : Span{};
    if (!use || std::ranges::none_of(words, [&](const Span& word) { return use.contains(word); })) continue;
    const std::set<std::string_view> reached = words_reached(unit, use, entity->getSourceRange().getBegin());
    if (reached.contains("#") || reached.contains("##")) return true;
  }
  return false;
}

}  // namespace

FunctionBody::FunctionBody(const Unit& unit, const Conditionals& conditionals, const clang::FunctionDecl& function,
                           const std::set<std::string>& rivals, std::deque<SourceFile>& store)
    : unit_(unit), written_(unit.span(function.getBody()->getSourceRange())) {
  const clang::Stmt& body = *function.getBody();
  if (!written_ || body.getBeginLoc().isMacroID() || body.getEndLoc().isMacroID()) return;
  id_ = unit.sources().getFileID(body.getBeginLoc());
  auto expansion = std::make_shared<Expansion>(Expansion{written_});
  drop_discarded(body);
  drop_conditionals(conditionals);
  hoist_defines(conditionals, *expansion);
  write_out_templates(function, rivals);
  write_out_macros(body.getSourceRange());
  if (changes_.empty()) return;
  std::string text = assemble(*expansion);
  file_ = &store.emplace_back(written_.file->path, written_.file->name, std::move(text), std::move(expansion));
}

// One that overlaps an earlier change is left out.
void FunctionBody::add(Change change) {
  const auto next = changes_.lower_bound(change.written.begin);
  const bool is_apart =
      !change_at(change.written.begin) && (next == changes_.end() || next->first >= change.written.end);
  if (is_apart && written_.contains(change.written)) changes_.emplace(change.written.begin, std::move(change));
}

const FunctionBody::Change* FunctionBody::change_at(std::size_t written) const {
  const auto next = changes_.upper_bound(written);
  return next != changes_.begin() && written < std::prev(next)->second.written.end ? &std::prev(next)->second : nullptr;
}

void FunctionBody::drop_discarded(const clang::Stmt& statement) {
  const auto* branch = llvm::dyn_cast<clang::IfStmt>(&statement);
  if (branch && branch->getIfLoc().isFileID() && branch->getNondiscardedCase(unit_.context())) {
    const clang::Stmt* discarded =
        *branch->getNondiscardedCase(unit_.context()) == branch->getThen() ? branch->getElse() : branch->getThen();
    Span text = discarded ? unit_.span(discarded->getSourceRange()) : Span{};
    // In an instantiation an empty block stands for it, so only the text tells whether a semicolon is its own. After a
    // brace, one that is left does no harm unless an `else` follows.
    if (const Unit::Token next = text ? unit_.token_after(text) : Unit::Token{}; next.kind == clang::tok::semi) {
      const bool may_be_whole = text.text().ends_with(';') || text.text().ends_with('}');
      if (!may_be_whole || unit_.token_after(next.span).span.text() == "else") text.end = next.span.end;
    }
    // An #if that reaches into it could not be dropped.
    const auto is_conditional = [](const Directive& each) { return each.keyword != "pragma"; };
    if (text && std::ranges::none_of(read_directives(unit_, text), is_conditional))
      add({Change::Sort::kDiscarded, text, "{}"});
  }
  for (const clang::Stmt* part : statement.children())
    if (part && !llvm::isa<clang::LambdaExpr>(part)) drop_discarded(*part);
}

void FunctionBody::drop_conditionals(const Conditionals& conditionals) {
  for (const Conditionals::Group& group : conditionals.groups()) {
    const Span& first = group.branches.front().directive.line;
    const Span& last = group.branches.back().text;
    if (group.file != id_ || !group.is_evaluated() || !written_.contains(first) || last.end >= written_.end) continue;
    const std::vector<Directive> after = read_directives(unit_, {last.file, last.end, written_.end});
    if (after.empty() || after.front().keyword != "endif") continue;

    std::size_t begin = whole_lines(first).begin;
    for (auto branch = group.branches.begin(); branch != group.branches.end(); ++branch) {
      if (!branch->is_compiled) continue;
      add({Change::Sort::kDirective, {first.file, begin, whole_lines(branch->directive.line).end}});
      begin = whole_lines(branch + 1 == group.branches.end() ? after.front().line : branch[1].directive.line).begin;
    }
    add({Change::Sort::kDirective, {first.file, begin, whole_lines(after.front().line).end}});
  }
}

// Code may then move across where they stood. It takes that each name means nothing else in the body.
void FunctionBody::hoist_defines(const Conditionals& conditionals, Expansion& expansion) {
  std::map<std::string_view, std::vector<const Directive*>> own;
  for (const Conditionals::Placed& placed : conditionals.others()) {
    const Directive& directive = placed.directive;
    const bool changes_macro = directive.keyword == "define" || directive.keyword == "undef";
    if (changes_macro && placed.is_compiled() && unit_.sources().getFileID(placed.location) == id_ &&
        written_.contains(directive.line))
      own[directive.first_word()].push_back(&directive);
  }
  const auto location_of = [&](std::size_t offset) { return unit_.sources().getComposedLoc(id_, offset); };
  const std::vector<Directive> lines = read_directives(unit_, written_);
  const std::vector<Unit::Token> tokens = own.empty() ? std::vector<Unit::Token>() : unit_.tokens(written_);
  for (const auto& [name, directives] : own) {
    const bool is_undefined = directives.size() == 2 && directives[1]->keyword == "undef";
    if (directives[0]->keyword != "define" || (directives.size() > 1 && !is_undefined)) continue;
    const Span& first = directives[0]->line;
    const bool has_earlier = macro_at(unit_, name, location_of(written_.begin)) != nullptr;
    const auto is_name = [&](const clang::Token& token) {
      return token.getIdentifierInfo() && token.getIdentifierInfo()->getName().str() == name;
    };
    const auto means_something_else = [&](const Unit::Token& token) {
      if (token.span.begin >= first.begin && (!is_undefined || token.span.end <= directives[1]->line.end)) return false;
      // Another definition may name it ahead of its own.
      if (std::ranges::any_of(
              lines, [&](const Directive& each) { return each.keyword == "define" && each.line.contains(token.span); }))
        return false;
      if (has_earlier) {
        const std::set<std::string_view> words = words_reached(unit_, token.span, location_of(token.span.begin));
        if (words.contains(name) || words.contains("##")) return true;
      }
      return token.span.text() == name ||
             std::ranges::any_of(unit_.macros().tokens_of(location_of(token.span.begin)), is_name);
    };
    if (std::ranges::any_of(tokens, means_something_else)) continue;
    for (const Directive* directive : directives) add({Change::Sort::kDirective, whole_lines(directive->line)});
    expansion.defines.push_back(directives[0]->line);
    if (is_undefined) expansion.undefines.push_back(directives[1]->line);
  }
  std::ranges::sort(expansion.defines);
}

void FunctionBody::write_out_templates(const clang::FunctionDecl& function, const std::set<std::string>& rivals) {
  const clang::TemplateArgumentList* arguments = function.getTemplateSpecializationArgs();
  if (!arguments || !function.isTemplateInstantiation() || function.hasAttr<clang::CUDAGlobalAttr>()) return;
  const clang::FunctionDecl& pattern = as_written(function);
  const clang::TemplateParameterList* parameters = pattern.getDescribedTemplateParams();
  // A type in the head keeps its words in the tree, where the parameter would mean nothing.
  const Span head = unit_.expansion_span({pattern.getInnerLocStart(), pattern.getBody()->getBeginLoc()});
  for (unsigned index = 0; parameters && index < arguments->size(); ++index) {
    const std::string name = parameters->getParam(index)->getNameAsString();
    if (arguments->get(index).getKind() == clang::TemplateArgument::Template) {
      const clang::TemplateDecl* argument = arguments->get(index).getAsTemplate().getAsTemplateDecl();
      if (argument && head && offsets_of_name(head.text(), name).empty() &&
          argument->getDeclContext()->isFileContext() && !argument->isInAnonymousNamespace() &&
          is_before(unit_, argument->getCanonicalDecl()->getLocation(), pattern.getLocation()) &&
          replace_parameter(pattern, name, "::" + argument->getQualifiedNameAsString()))
        written_parameters_.insert(name);
    } else if (rivals.contains(name) && !name.empty()) {
      const std::string other = renamed_parameter(name, function.getNameAsString());
      const bool is_free = unit_.context().Idents.find(other) == unit_.context().Idents.end();
      if (is_free && replace_parameter(pattern, name, other)) new_names_[name] = other;
    }
  }
}

// False, with nothing changed, if a macro names the parameter or may take its name as text.
bool FunctionBody::replace_parameter(const clang::FunctionDecl& pattern, const std::string& name,
                                     const std::string& other) {
  const Span whole = unit_.expansion_span(full_range(pattern));
  if (!whole.contains(written_)) return false;
  for (const Unit::Token& token : unit_.tokens(whole)) {
    if (token.span.text() != name &&
        words_reached(unit_, token.span, unit_.sources().getComposedLoc(id_, token.span.begin)).contains(name))
      return false;
  }
  std::vector<Span> uses;
  for (const std::size_t offset : offsets_of_name(whole.text(), name))
    uses.push_back({whole.file, whole.begin + offset, whole.begin + offset + name.size()});
  if (may_be_taken_as_text(unit_, unit_.sources().getExpansionRange(full_range(pattern)).getAsRange(), uses))
    return false;
  for (const Span& use : uses) add({Change::Sort::kTemplate, use, other});
  return true;
}

std::string FunctionBody::renamed(std::string words) const {
  for (const auto& [name, other] : new_names_) {
    const std::vector<std::size_t> offsets = offsets_of_name(words, name);
    for (const std::size_t offset : llvm::reverse(offsets)) words.replace(offset, name.size(), other);
  }
  return words;
}

void FunctionBody::write_out_macros(clang::SourceRange body) {
  const std::vector<Directive> directives = read_directives(unit_, written_);
  std::size_t passed = 0;
  for (const clang::PreprocessedEntity* entity :
       unit_.preprocessor().getPreprocessingRecord()->getPreprocessedEntitiesInRange(body)) {
    if (!llvm::isa_and_nonnull<clang::MacroExpansion>(entity)) continue;
    const clang::SourceLocation name = entity->getSourceRange().getBegin();
    Span use = unit_.expansion_span(entity->getSourceRange());
    const auto holds_it = [&](const Directive& directive) { return directive.line.contains(use); };
    if (!use || unit_.sources().getFileID(name) != id_ || use.begin < passed ||
        std::ranges::any_of(directives, holds_it))
      continue;
    // A macro may end in the name of another, which takes its arguments from the text that follows.
    for (const clang::Token& token : unit_.macros().tokens_of(name))
      use.end = std::max(use.end, unit_.expansion_span(token.getLocation()).end);
    passed = use.end;

    std::optional<WrittenOutMacro> macro = write_out_macro(unit_, name);
    if (!macro) continue;
    const std::string& around = use.file->text;
    const std::size_t gap =
        macro->text.empty() || would_join(std::string_view(around).substr(0, use.begin), macro->text.front()) ? 1 : 0;
    std::string text = std::string(gap, ' ') + macro->text;
    if (would_join(text, around[use.end])) text += ' ';
    add({Change::Sort::kMacro, use, std::move(text), name});
    if (const Change* added = change_at(use.begin); !added || added->name != name) continue;
    for (const auto& [token, begin, end] : macro->places)
      tokens_[token] = {begin ? std::optional(*begin + gap) : begin, end ? std::optional(*end + gap) : end};
  }
}

// The text starts where the body's line does, so that it has the same margins.
std::string FunctionBody::assemble(Expansion& expansion) {
  const std::string& written = written_.file->text;
  std::size_t copied = written.rfind('\n', written_.begin) + 1;
  start_ = written_.begin - copied;
  std::string text;
  for (auto& [begin, change] : changes_) {
    text += written.substr(copied, begin - copied);
    change.begin = text.size();
    text += change.text;
    copied = change.written.end;
    if (change.sort != Change::Sort::kMacro) continue;
    const std::size_t first = change.text.find_first_not_of(' ');
    if (first != std::string::npos && !depends_on_place(unit_, change.written, change.name))
      expansion.macros.push_back(
          {change.begin + first, change.begin + change.text.find_last_not_of(' ') + 1, change.written});
    for (const clang::Token& token : unit_.macros().tokens_of(change.name)) {
      Place& place = tokens_.at(token.getLocation());
      if (place.begin) *place.begin += change.begin;
      if (place.end) *place.end += change.begin;
    }
  }
  return text + written.substr(copied, written_.end - copied) + "\n";
}

std::optional<std::size_t> FunctionBody::moved(std::size_t written, bool is_end) const {
  if (written < written_.begin || written > written_.end) return std::nullopt;
  if (const Change* change = change_at(written - is_end))
    return change->sort == Change::Sort::kDiscarded || change->sort == Change::Sort::kTemplate
               ? std::optional(is_end ? change->end() : change->begin)
               : std::nullopt;
  const auto next = changes_.upper_bound(written - is_end);
  if (next == changes_.begin()) return written - written_.begin + start_;
  return written - std::prev(next)->second.written.end + std::prev(next)->second.end();
}

std::optional<std::size_t> FunctionBody::edge(clang::SourceLocation token, bool is_end, bool takes_whole_use) const {
  if (const auto known = tokens_.find(token); known != tokens_.end())
    return is_end ? known->second.end : known->second.begin;
  const clang::LangOptions& language = unit_.context().getLangOpts();
  const bool is_at_edge =
      token.isFileID() || (is_end ? clang::Lexer::isAtEndOfMacroExpansion(token, unit_.sources(), language)
                                  : clang::Lexer::isAtStartOfMacroExpansion(token, unit_.sources(), language));
  const Span use = is_at_edge || takes_whole_use ? unit_.expansion_span(token) : Span{};
  return use.file == written_.file ? moved(is_end ? use.end : use.begin, is_end) : std::nullopt;
}

Span FunctionBody::between(std::optional<std::size_t> begin, std::optional<std::size_t> end) const {
  return begin && end && *begin <= *end ? Span{file_, *begin, *end} : Span{};
}

Span FunctionBody::span(clang::SourceRange tokens) const {
  if (!file_ || tokens.isInvalid()) return unit_.span(tokens);
  if (tokens_.contains(tokens.getBegin()) || tokens_.contains(tokens.getEnd()))
    return between(edge(tokens.getBegin(), false, false), edge(tokens.getEnd(), true, false));
  const Span written = unit_.span(tokens);
  return written.file == written_.file ? between(moved(written.begin, false), moved(written.end, true)) : Span{};
}

Span FunctionBody::expansion_span(clang::SourceRange tokens) const {
  if (!file_ || tokens.isInvalid()) return unit_.expansion_span(tokens);
  return between(edge(tokens.getBegin(), false, true), edge(tokens.getEnd(), true, true));
}

Span FunctionBody::spelling_span(clang::SourceLocation token) const {
  const Span written = unit_.spelling_span(token);
  if (!file_) return written;
  const Span here = tokens_.contains(token)      ? span(token)
                    : written_.contains(written) ? between(moved(written.begin, false), moved(written.end, true))
                                                 : Span{};
  // A macro that stays has its own text.
  return here && (!written || here.text() == written.text()) ? here : written;
}

bool FunctionBody::is_discarded(clang::SourceLocation token) const {
  const Span place = file_ ? unit_.expansion_span(token) : Span{};
  const Change* change = place && place.file == written_.file ? change_at(place.begin) : nullptr;
  return change && change->sort == Change::Sort::kDiscarded;
}

bool FunctionBody::ends_with_discarded(const Span& span) const {
  return file_ && span.file == file_ && span.text().ends_with("{}") &&
         std::ranges::any_of(changes_, [&](const auto& entry) {
           return entry.second.sort == Change::Sort::kDiscarded && entry.second.end() == span.end;
         });
}

std::size_t FunctionBody::written_offset(const Span& span) const {
  if (!file_) return span.begin;
  std::size_t offset = span.begin - start_ + written_.begin;
  for (const auto& [begin, change] : changes_) {
    if (span.begin < change.begin) break;
    offset = span.begin < change.end() ? begin : span.begin - change.end() + change.written.end;
  }
  return offset;
}

Line FunctionBody::line(const Span& span) const {
  return line_of(span.file == file_ ? Span{written_.file, written_offset(span), written_offset(span)} : span);
}

}  // namespace autotune::rewriter
