// The text that a kernel reaches as this build reads it, and the names in it.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/slice/reach.h"

namespace autotune::rewriter {

class ReachedText {
 public:
  // A declaration, or a file that one includes.
  struct Piece {
    clang::FileID file;
    Span span;
  };
  // An identifier where it takes effect: for one in a macro's body, at the use of the macro.
  struct Mention {
    std::string name;
    clang::SourceLocation location;
  };

  ReachedText(const Unit& unit, const Conditionals& conditionals, const Reach& reach);

  const std::vector<Piece>& pieces() const { return pieces_; }
  // A macro is listed once for each of its definitions, and any other name at its last use.
  std::vector<Mention> mentions() const;
  bool contains(clang::SourceLocation location) const;

  // Whether skipped text outside the pieces could give one of the names another meaning, as an overload does.
  bool may_be_changed_by(const Conditionals::Branch& skipped) const;
  // Whether an `assert` does more than test.
  bool has_assertion_with_effects() const { return has_assertion_with_effects_; }

 private:
  void read(const Piece& piece);
  void mention(std::string_view name, clang::SourceLocation location);
  void add_pasted_macros();
  bool names_parameter(std::span<const Unit::Token> tokens, std::size_t at) const;
  bool may_declare_name(std::string_view word, std::set<std::string_view>& expanded) const;

  const Unit& unit_;
  const Conditionals& conditionals_;
  std::vector<Piece> pieces_;
  std::multimap<const SourceFile*, Span> declarations_;  // all of the user's
  std::map<std::pair<std::string, const clang::MacroInfo*>, clang::SourceLocation> mentions_;
  std::vector<std::pair<std::string, const clang::MacroInfo*>> order_;  // of first mentions
  std::set<std::string, std::less<>> functions_and_objects_;
  std::set<std::string, std::less<>> types_;
  std::set<std::string> operators_;
  clang::SourceLocation paste_;  // the last use of a macro with ##
  bool has_assertion_with_effects_ = false;
};

}  // namespace autotune::rewriter
