#include "rewriter/frontend/hidden_text.h"

#include <algorithm>
#include <set>
#include <span>

#include "rewriter/frontend/library.h"

namespace autotune::rewriter {
namespace {

using Tokens = std::span<const Unit::Token>;

// Leaves out members and qualified names, which cannot be local variables.
std::vector<Span> plain_names(Tokens tokens) {
  std::vector<Span> names;
  clang::tok::TokenKind previous = clang::tok::unknown;
  for (const Unit::Token& token : tokens) {
    const bool is_qualified =
        previous == clang::tok::period || previous == clang::tok::arrow || previous == clang::tok::coloncolon;
    if (token.kind == clang::tok::raw_identifier && !is_qualified) names.push_back(token.span);
    previous = token.kind;
  }
  return names;
}

// Calls `handle` with the tokens after each `#`.
void for_each_directive(Tokens tokens, const std::function<void(Tokens)>& handle) {
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    if (token->kind != clang::tok::hash || !token->starts_line) continue;
    const auto end = std::find_if(token + 1, tokens.end(), [](const Unit::Token& each) { return each.starts_line; });
    if (end != token + 1) handle({token + 1, end});
  }
}

bool depends_on_thread(const Span& name) {
  return name.text() == "threadIdx" || name.text() == "blockIdx" || name.text() == "gridDim" ||
         name.text() == "volatile" || (traits_by_name(name.text()) & ~kOutput) != 0;
}

}  // namespace

MacroTexts::MacroTexts(const Unit& unit) : unit_(unit) {
  for (const Span& file : unit.user_files()) {
    for_each_directive(unit.tokens(file), [&](Tokens words) {
      if (words.size() < 2 || words[0].span.text() != "define") return;
      Tokens body = words.subspan(2);
      std::set<std::string_view> parameters;
      if (!body.empty() && body[0].kind == clang::tok::l_paren && body[0].span.begin == words[1].span.end) {
        for (; !body.empty() && body[0].kind != clang::tok::r_paren; body = body.subspan(1))
          parameters.insert(body[0].span.text());
      }
      Names names = plain_names(body);
      std::erase_if(names, [&](const Span& name) { return parameters.contains(name.text()); });
      definitions_.emplace(words[1].span.text(), std::move(names));
    });
  }
}

FunctionText MacroTexts::read(const Span& body) const {
  FunctionText text;
  const std::vector<Unit::Token> tokens = unit_.tokens(body);
  for_each_directive(tokens, [&](Tokens words) {
    if (words[0].span.text() != "pragma") text.hidden.push_back({words[0].span, line_of(words[0].span)});
  });

  for (const Span& use : plain_names(tokens)) {
    std::set<std::string_view> expanded;
    for (Names pending{use}; !pending.empty();) {
      const Span name = pending.back();
      pending.pop_back();
      text.names.emplace(name.text(), name);
      if (!expanded.insert(name.text()).second) continue;
      const auto [first, last] = definitions_.equal_range(std::string(name.text()));
      for (auto definition = first; definition != last; ++definition) {
        pending.insert(pending.end(), definition->second.begin(), definition->second.end());
        // Rival definitions often choose a type or a size. Ones that choose how threads relate change what is legal.
        if (std::next(first) != last && std::ranges::any_of(definition->second, depends_on_thread))
          text.hidden.push_back({use, line_of(use)});
      }
    }
  }
  return text;
}

}  // namespace autotune::rewriter
