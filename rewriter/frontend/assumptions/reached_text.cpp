#include "rewriter/frontend/assumptions/reached_text.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "rewriter/frontend/declarations/definition.h"

namespace autotune::rewriter {
namespace {

using Tokens = std::span<const Unit::Token>;
namespace tok = clang::tok;

std::vector<Unit::Token> without_directives(const std::vector<Unit::Token>& tokens) {
  std::vector<Unit::Token> code;
  bool is_directive = false;
  for (const Unit::Token& token : tokens) {
    if (token.starts_line) is_directive = token.kind == tok::hash;
    if (!is_directive) code.push_back(token);
  }
  return code;
}

// The tokens start with the parenthesis after `assert`.
bool argument_has_effects(Tokens tokens) {
  int depth = 0;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const std::string_view word = tokens[at].span.text();
    depth += (word == "(") - (word == ")");
    if (depth == 0) break;
    const bool assigns = word.ends_with('=') && word != "==" && word != "!=" && word != "<=" && word != ">=";
    const bool calls =
        tokens[at].kind == tok::raw_identifier && word != "sizeof" && tokens[at + 1].kind == tok::l_paren;
    if (assigns || calls || word == "++" || word == "--") return true;
  }
  return false;
}

// Without the bodies of functions and classes.
std::vector<Unit::Token> at_namespace_scope(const std::vector<Unit::Token>& tokens) {
  std::vector<Unit::Token> outer;
  int depth = 0;
  bool opens_scope = false;
  for (const Unit::Token& token : tokens) {
    if (depth == 0) outer.push_back(token);
    if (token.kind == tok::l_brace && !opens_scope) ++depth;
    if (token.kind == tok::r_brace && depth > 0) --depth;
    const bool is_name = token.kind == tok::raw_identifier || token.kind == tok::coloncolon;
    opens_scope = token.span.text() == "namespace" || token.kind == tok::string_literal ||
                  (opens_scope && is_name && outer.size() > 1 && outer[outer.size() - 2].kind != tok::string_literal);
  }
  return outer;
}

}  // namespace

ReachedText::ReachedText(const Unit& unit, const Conditionals& conditionals, const Reach& reach)
    : unit_(unit), conditionals_(conditionals), operators_(reach.operators) {
  const clang::SourceManager& sources = unit.sources();
  for (std::size_t index = 0; index < reach.spans.size(); ++index) {
    const clang::FileID file = sources.getFileID(sources.getFileLoc(reach.declarations[index]->getLocation()));
    // What a slice leaves out has no bearing on the kernel.
    Span rest = reach.spans[index];
    for (auto each = reach.omissions.lower_bound(rest.start());
         each != reach.omissions.end() && each->first.file == rest.file && each->first.begin < rest.end; ++each) {
      if (!rest.contains(each->first)) continue;
      pieces_.push_back({file, {rest.file, rest.begin, each->first.begin}});
      rest.begin = each->first.end;
    }
    pieces_.push_back({file, rest});
  }
  for (const auto& [id, file] : inclusions_of(unit))
    if (contains(sources.getIncludeLoc(id))) pieces_.push_back({id, {file, 0, file->text.size()}});
  for (const Piece& piece : pieces_) read(piece);
  add_pasted_macros();
  for (const clang::Decl* each : unit.declarations()) {
    const Span text = unit.expansion_span(full_range(*each));
    declarations_.emplace(text.file, text);
  }

  for (const clang::Decl* each : reach.declarators) {
    const auto* named = llvm::dyn_cast<clang::NamedDecl>(each);
    if (named) (llvm::isa<clang::TypeDecl>(named) ? types_ : functions_and_objects_).insert(named->getNameAsString());
  }
  // Another definition of the kernel itself is an obstacle to its copy, and no assumption.
  for (const clang::Decl* each : reach.declarators) {
    const clang::FunctionDecl* function = each->getAsFunction();
    if (function && function->hasAttr<clang::CUDAGlobalAttr>())
      functions_and_objects_.erase(function->getNameAsString());
  }
}

void ReachedText::read(const Piece& piece) {
  const std::vector<Unit::Token> tokens = without_directives(unit_.tokens(piece.span));
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].kind != tok::raw_identifier) continue;
    const clang::SourceLocation location = unit_.sources().getComposedLoc(piece.file, tokens[at].span.begin);
    if (conditionals_.is_skipped(location)) continue;
    const std::string_view name = tokens[at].span.text();
    mention(name, location);
    if (at + 1 == tokens.size() || tokens[at + 1].kind != tok::l_paren) continue;
    // A library's function may get an overload too.
    if (!unit_.context().Idents.get(name).isKeyword(unit_.context().getLangOpts()) && !macro_at(unit_, name, location))
      functions_and_objects_.emplace(name);
    has_assertion_with_effects_ |= name == "assert" && argument_has_effects(Tokens(tokens).subspan(at + 1));
  }
}

void ReachedText::mention(std::string_view name, clang::SourceLocation location) {
  for (std::set<std::string> seen, pending{std::string(name)}; !pending.empty();) {
    const std::string next = pending.extract(pending.begin()).value();
    if (!seen.insert(next).second) continue;
    const clang::MacroInfo* macro = macro_at(unit_, next, location);
    const auto [known, is_new] = mentions_.insert_or_assign({next, macro}, location);
    if (is_new) order_.push_back(known->first);
    if (macro == nullptr || is_systems(unit_, *macro)) continue;
    for (const clang::Token& token : macro->tokens()) {
      const clang::IdentifierInfo* inner = token.getIdentifierInfo();
      if (token.is(tok::hashhash)) paste_ = location;
      if (inner == nullptr || macro->getParameterNum(inner) >= 0) continue;
      pending.insert(inner->getName().str());
      has_assertion_with_effects_ |= inner->getName() == "assert";
      if (token.is(tok::identifier) && &token + 1 != macro->tokens_end() && (&token)[1].is(tok::l_paren))
        functions_and_objects_.insert(inner->getName().str());
    }
  }
}

// With ## a macro can name another whose name stands nowhere, though its start or its end does.
void ReachedText::add_pasted_macros() {
  if (paste_.isInvalid()) return;
  std::set<std::string> pasted;
  for (const auto& [identifier, state] : unit_.preprocessor().macros()) {
    const llvm::StringRef name = identifier->getName();
    const clang::MacroInfo* macro = macro_at(unit_, name, paste_);
    const auto is_part = [&](const auto& each) { return name.starts_with(each.first) || name.ends_with(each.first); };
    if (macro && macro->isUsed() && !is_systems(unit_, *macro) && std::ranges::any_of(order_, is_part))
      pasted.insert(name.str());
  }
  for (const std::string& name : pasted) mention(name, paste_);
}

std::vector<ReachedText::Mention> ReachedText::mentions() const {
  std::vector<Mention> all;
  all.reserve(order_.size());
  for (const auto& key : order_) all.push_back({key.first, mentions_.at(key)});
  return all;
}

bool ReachedText::contains(clang::SourceLocation location) const {
  if (location.isInvalid()) return false;
  const auto [file, offset] = unit_.sources().getDecomposedLoc(unit_.sources().getFileLoc(location));
  return std::ranges::any_of(pieces_, [&](const Piece& piece) {
    return piece.file == file && piece.span.begin <= offset && offset < piece.span.end;
  });
}

// Also through any definition of a macro.
bool ReachedText::may_declare_name(std::string_view word, std::set<std::string_view>& expanded) const {
  if ((word == "operator" && !operators_.empty()) || functions_and_objects_.contains(word)) return true;
  if (!expanded.insert(word).second) return false;
  return std::ranges::any_of(conditionals_.changes_of(word), [&](const Conditionals::Placed* change) {
    return change->directive.keyword == "define" &&
           std::ranges::any_of(MacroText(change->directive).names(),
                               [&](std::string_view inner) { return may_declare_name(inner, expanded); });
  });
}

// As `size` in `void set(Item* item, int size)`. A macro could make any declaration of its arguments.
bool ReachedText::names_parameter(std::span<const Unit::Token> tokens, std::size_t at) const {
  const auto is_macro = [&](const Unit::Token& word) { return !conditionals_.changes_of(word.span.text()).empty(); };
  if (at + 1 == tokens.size() || (tokens[at + 1].kind != tok::comma && tokens[at + 1].kind != tok::r_paren) ||
      is_macro(tokens[at]))
    return false;
  std::size_t type = at;
  while (type > 0 && (tokens[type - 1].kind == tok::star || tokens[type - 1].kind == tok::amp)) --type;
  if (type == 0 || tokens[type - 1].kind != tok::raw_identifier) return false;
  int depth = 0;
  for (std::size_t before = type - 1; before > 2; --before) {
    depth += (tokens[before - 1].kind == tok::r_paren) - (tokens[before - 1].kind == tok::l_paren);
    if (depth >= 0) continue;
    const Unit::Token& function = tokens[before - 2];
    const tok::TokenKind result = tokens[before - 3].kind;
    return function.kind == tok::raw_identifier && !is_macro(function) &&
           !unit_.context().Idents.get(function.span.text()).isKeyword(unit_.context().getLangOpts()) &&
           (result == tok::raw_identifier || result == tok::star);
  }
  return false;
}

bool ReachedText::may_be_changed_by(const Conditionals::Branch& skipped) const {
  const auto [first, last] = declarations_.equal_range(skipped.text.file);
  if (std::any_of(first, last, [&](const auto& each) { return each.second.contains(skipped.text); })) return false;

  for (const Directive& directive : read_directives(unit_, skipped.text)) {
    if (directive.keyword == "pragma" && directive.first_word() == "pack") return true;
    if (directive.keyword == "include" && may_include_users_file(unit_, directive.words)) return true;
  }
  const std::vector<Unit::Token> tokens = at_namespace_scope(without_directives(unit_.tokens(skipped.text)));
  std::set<std::string_view> expanded;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].kind != tok::raw_identifier) continue;
    const std::string_view word = tokens[at].span.text();
    const std::string_view next = at + 1 < tokens.size() ? tokens[at + 1].span.text() : "";
    if (word == "operator" && !next.empty()) {
      const bool is_sign = std::ispunct(static_cast<unsigned char>(next[0])) != 0 && next[0] != '_' && next != "::";
      const std::string sign = next == "(" ? "()" : next == "[" ? "[]" : std::string(next);
      if (next[0] == '"' || operators_.contains(sign)) return true;
      // Any comparison may be rewritten to use these two.
      if (is_sign && next != "==" && next != "<=>") continue;
    }
    if (names_parameter(tokens, at)) continue;
    const bool declares_type = types_.contains(word) && (next == ";" || next == "{" || next == "=" || next == ":");
    if (declares_type || (word == "using" && next == "namespace") || may_declare_name(word, expanded)) return true;
  }
  return false;
}

}  // namespace autotune::rewriter
