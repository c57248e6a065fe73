// The text in which a function's tree has its spans: the user's own, or the expanded text (tree/source.h).
//
//   #ifdef WIDE                          for (int i = threadIdx.x; i < (n); i += blockDim.x)
//     ...                          ->      y[i] = x[(i) * STRIDE];
//   #else
//     EACH(i, n) y[i] = AT(x, i);
//   #endif
//
// A variant rests on the build's macros and branches in any case (tree/assumptions.h), so both mean the same in it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

class FunctionBody {
 public:
  // As it is written.
  explicit FunctionBody(const Unit& unit) : unit_(unit) {}
  // Expanded, and kept in `store`. It stays as written if that is the same, or if a macro gives the braces.
  // `rivals` are the template parameters to rename (tree/renamed_parameter.h).
  FunctionBody(const Unit& unit, const Conditionals& conditionals, const clang::FunctionDecl& function,
               const std::set<std::string>& rivals, std::deque<SourceFile>& store);

  bool is_expanded() const { return file_ != nullptr; }

  // Whether a template's parameter that takes a template has given way to its argument. No block could declare one.
  bool writes_out(const std::string& parameter) const { return written_parameters_.contains(parameter); }
  // Some of the function's written words, with the names that its template parameters have here.
  std::string renamed(std::string words) const;

  // As Unit's functions of these names.
  Span span(clang::SourceRange tokens) const;
  Span expansion_span(clang::SourceRange tokens) const;
  Span spelling_span(clang::SourceLocation token) const;

  // Whether the token comes from a macro that is not written out.
  bool is_in_macro(clang::SourceLocation token) const { return token.isMacroID() && !tokens_.contains(token); }
  // Whether it is in a branch that `if constexpr` discards, for which the text has `{}`.
  bool is_discarded(clang::SourceLocation token) const;
  bool ends_with_discarded(const Span& span) const;

  // Where the user wrote the start of a span, or the macro that gave it.
  std::size_t written_offset(const Span& span) const;
  Line line(const Span& span) const;

 private:
  // A piece of the written text for which this one has another.
  struct Change {
    enum class Sort { kMacro, kDirective, kDiscarded, kTemplate };
    Sort sort;
    Span written;
    std::string text;
    clang::SourceLocation name;  // of a macro
    std::size_t begin = 0;       // here

    std::size_t end() const { return begin + text.size(); }
  };
  struct Place {
    std::optional<std::size_t> begin;
    std::optional<std::size_t> end;
  };

  void drop_conditionals(const Conditionals& conditionals);
  void drop_discarded(const clang::Stmt& statement);
  void hoist_defines(const Conditionals& conditionals, Expansion& expansion);
  void write_out_templates(const clang::FunctionDecl& function, const std::set<std::string>& rivals);
  bool replace_parameter(const clang::FunctionDecl& pattern, const std::string& name, const std::string& other);
  void write_out_macros(clang::SourceRange body);
  void add(Change change);
  const Change* change_at(std::size_t written) const;
  std::string assemble(Expansion& expansion);

  std::optional<std::size_t> moved(std::size_t written, bool is_end) const;
  std::optional<std::size_t> edge(clang::SourceLocation token, bool is_end, bool takes_whole_use) const;
  Span between(std::optional<std::size_t> begin, std::optional<std::size_t> end) const;

  const Unit& unit_;
  Span written_;
  clang::FileID id_;
  const SourceFile* file_ = nullptr;
  std::size_t start_ = 0;                          // of the body, here
  std::map<std::size_t, Change> changes_;          // by their written start. None lies in another
  std::map<clang::SourceLocation, Place> tokens_;  // of the macros that are written out
  std::set<std::string> written_parameters_;
  std::map<std::string, std::string> new_names_;  // of template parameters
};

}  // namespace autotune::rewriter
