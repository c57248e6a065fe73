#include "rewriter/frontend/parse/attributes.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

namespace autotune::rewriter {
namespace {

namespace tok = clang::tok;

// A copy of the kernel may have these too, and a launch means the same with them. The first three words only qualify
// an attribute's name.
constexpr auto kHarmless = std::to_array<std::string_view>({"using",
                                                            "gnu",
                                                            "clang",
                                                            "global",
                                                            "device",
                                                            "host",
                                                            "launch_bounds",
                                                            "maxnreg",
                                                            "grid_constant",
                                                            "noinline",
                                                            "always_inline",
                                                            "nv_inline_hint",
                                                            "flatten",
                                                            "hot",
                                                            "cold",
                                                            "visibility",
                                                            "dllexport",
                                                            "dllimport",
                                                            "used",
                                                            "unused",
                                                            "maybe_unused",
                                                            "deprecated",
                                                            "nodiscard",
                                                            "nothrow",
                                                            "nonnull",
                                                            "aligned",
                                                            "may_alias",
                                                            "annotate",
                                                            "no_sanitize",
                                                            "no_instrument_function",
                                                            "exclude_from_explicit_instantiation"});

// The driver gives it its blocks as they are launched, so it can run.
constexpr std::string_view kClusters = "cluster_dims";

std::string_view bare(std::string_view word) {
  return word.size() > 4 && word.starts_with("__") && word.ends_with("__") ? word.substr(2, word.size() - 4) : word;
}

std::string_view word_of(const clang::Token& token) {
  const clang::IdentifierInfo* word = token.isAnnotation() ? nullptr : token.getIdentifierInfo();
  return word ? std::string_view(word->getName()) : std::string_view();
}

// Whether a token outside parentheses ends a declaration's head. After a name, a brace may open an initialiser that
// lies in the head, as in `enable_if_t<is_small<T>{}>`.
bool ends_head(tok::TokenKind kind, tok::TokenKind previous) {
  const bool follows_name = previous == tok::identifier || previous == tok::raw_identifier ||
                            previous == tok::greater || previous == tok::greatergreater;
  return kind == tok::semi || (kind == tok::l_brace && !follows_name);
}

// The user's text as it is typed. nvcc predefines other macros than Clang, so it may see what an #if hides here.
class TypedText {
 public:
  TypedText(const Unit& unit, const std::string& kernel) : unit_(unit) {
    for (const Span& file : unit.user_files()) read_file(unit.tokens(file), kernel);
  }

  // Of the kernels' declarations with that name, but for those that have it at one of these places.
  void add_attributes(const std::set<Span>& others, std::set<std::string>& attributes) const {
    for (const auto& [name, words] : heads_) {
      Expansion expansion;
      if (!others.contains(name)) expand(words, expansion);
      if (expansion.words.contains("__global__")) attributes.merge(expansion.attributes);
    }
  }

 private:
  struct Word {
    tok::TokenKind kind;
    std::string_view text;  // empty for punctuation, and for a macro's parameter
  };
  using Words = std::vector<Word>;

  struct Expansion {
    std::set<std::string_view> words;
    std::set<std::string> attributes;
  };

  static Word typed(const Unit::Token& token) {
    return {token.kind, token.kind == tok::raw_identifier ? token.span.text() : std::string_view()};
  }

  void read_file(std::span<const Unit::Token> tokens, const std::string& kernel) {
    Words head;
    Span name;
    int parentheses = 0;
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      if (token->kind == tok::hash && token->starts_line) {
        const auto end = std::find_if(token + 1, tokens.end(), [](const auto& each) { return each.starts_line; });
        if (end - token > 2 && token[1].span.text() == "define") read_macro({token + 2, end});
        token = end - 1;
        continue;
      }
      parentheses += (token->kind == tok::l_paren) - (token->kind == tok::r_paren);
      if (!name && token->span.text() == kernel) name = token->span;
      if (head.empty() || (parentheses > 0 && token->kind != tok::semi) || !ends_head(token->kind, head.back().kind)) {
        head.push_back(typed(*token));
        continue;
      }
      if (name) heads_.emplace_back(name, head);
      head.clear();
      name = {};
      parentheses = 0;
    }
  }

  // The tokens start at its name.
  void read_macro(std::span<const Unit::Token> tokens) {
    auto token = tokens.begin() + 1;
    std::set<std::string_view> parameters;
    if (token != tokens.end() && token->kind == tok::l_paren && token->span.begin == tokens[0].span.end) {
      for (; token != tokens.end() && token->kind != tok::r_paren; ++token) parameters.insert(token->span.text());
      parameters.insert("__VA_ARGS__");
    }
    Words& body = macros_.emplace(tokens[0].span.text(), Words())->second;
    for (; token != tokens.end(); ++token)
      body.push_back(parameters.contains(token->span.text()) ? Word{token->kind} : typed(*token));
  }

  std::vector<Words> definitions_of(std::string_view name) const {
    std::vector<Words> bodies;
    for (auto [each, end] = macros_.equal_range(name); each != end; ++each) bodies.push_back(each->second);
    const auto known = unit_.context().Idents.find(name);
    if (known == unit_.context().Idents.end()) return bodies;
    if (const clang::MacroInfo* macro = unit_.preprocessor().getMacroInfo(known->getValue())) {
      Words& body = bodies.emplace_back();
      for (const clang::Token& token : macro->tokens()) {
        const bool is_parameter = macro->getParameterNum(token.getIdentifierInfo()) >= 0;
        body.push_back({token.getKind(), is_parameter ? std::string_view() : word_of(token)});
      }
    }
    return bodies;
  }

  // By every definition of each macro. One that writes whole declarations is left to the AttributeLog.
  void expand(const Words& words, Expansion& expansion) const {
    AttributeReader reader;
    for (const auto& [kind, text] : words) {
      const bool is_unknown = reader.is_unknown(kind, text);
      if (text.empty()) continue;
      const std::vector<Words> bodies = definitions_of(text);
      if (is_unknown && bodies.empty()) expansion.attributes.emplace(bare(text));
      if (!expansion.words.insert(text).second) continue;
      for (const Words& body : bodies) {
        if (std::ranges::none_of(body,
                                 [](const Word& each) { return each.kind == tok::semi || each.kind == tok::l_brace; }))
          expand(body, expansion);
      }
    }
  }

  const Unit& unit_;
  std::vector<std::pair<Span, Words>> heads_;  // that have the kernel's name, with its place
  std::multimap<std::string_view, Words> macros_;
};

}  // namespace

bool AttributeReader::is_unknown(tok::TokenKind kind, std::string_view word) {
  const bool opens_list = std::exchange(previous_, kind) == tok::l_square && kind == tok::l_square;
  if (list_depth_ == 0) {
    // The last two are the toolkit's macros for the first.
    if (word == "__attribute__" || word == "__attribute" || opens_list) list_depth_ = 2;
    if (word == "__declspec" || word == "__annotate__" || word == "__location__") list_depth_ = 1;
    depth_ = opens_list ? 2 : 0;
    return false;
  }
  depth_ += (kind == tok::l_paren || kind == tok::l_square) - (kind == tok::r_paren || kind == tok::r_square);
  if (depth_ <= 0) list_depth_ = 0;
  // nvcc never sees an attribute for AMD's GPUs, which portable code has under an #if.
  return list_depth_ > 0 && depth_ == list_depth_ && !word.empty() && std::ranges::count(kHarmless, bare(word)) == 0 &&
         !word.starts_with("amdgpu_");
}

void AttributeLog::read(const clang::Token& token) {
  const tok::TokenKind kind = token.getKind();
  Head& head = heads_.back();
  if (reader_.is_unknown(kind, word_of(token))) head.attributes.emplace(bare(word_of(token)));
  if (kind == tok::identifier) head.names.push_back(token.getLocation());
  parentheses_ += (kind == tok::l_paren) - (kind == tok::r_paren);
  if (ends_head(kind, std::exchange(previous_, kind)) && (parentheses_ <= 0 || kind == tok::semi)) {
    parentheses_ = 0;
    if (head.attributes.empty()) {
      head.names.clear();
    } else {
      heads_.emplace_back();
    }
  }
}

std::set<std::string> AttributeLog::unknown_at(clang::SourceLocation name) const {
  const auto head =
      std::ranges::find_if(heads_, [&](const Head& each) { return llvm::is_contained(each.names, name); });
  return head == heads_.end() ? std::set<std::string>() : head->attributes;
}

AttributeObstacles attribute_obstacles(const Unit& unit, const clang::FunctionDecl& kernel) {
  std::set<clang::SourceLocation> places;
  if (kernel.getTemplateSpecializationKind() == clang::TSK_ExplicitInstantiationDefinition)
    places.insert(kernel.getPointOfInstantiation());
  const clang::FunctionDecl* pattern =
      kernel.getPrimaryTemplate() ? kernel.getPrimaryTemplate()->getTemplatedDecl() : &kernel;
  for (const clang::FunctionDecl* function : {&kernel, pattern})
    for (const clang::FunctionDecl* each : function->redecls()) places.insert(each->getLocation());

  std::set<std::string> attributes;
  for (const clang::SourceLocation place : places) attributes.merge(unit.attributes().unknown_at(place));
  std::set<Span> others;
  for (const clang::Decl* each : unit.declarations()) {
    if (each->getAsFunction() && each->getAsFunction()->getDeclName() == kernel.getDeclName() &&
        !places.contains(each->getLocation()))
      others.insert(unit.spelling_span(each->getLocation()));
  }
  TypedText(unit, kernel.getNameAsString()).add_attributes(others, attributes);

  const bool has_clusters = attributes.erase(std::string(kClusters)) > 0;
  if (attributes.empty()) return {has_clusters ? "it runs in clusters" : ""};
  const std::string cause = fmt::format("its attribute '{}' may change what a launch means", *attributes.begin());
  return {cause, cause};
}

}  // namespace autotune::rewriter
