// The preprocessor's directives in the user's files, in skipped text too, and which branches this parse took.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

struct Directive {
  Span line;                 // from the # to the last token
  std::string_view keyword;  // `if`, `define`
  Span keyword_span;
  std::vector<Unit::Token> words;  // after the keyword

  std::string_view first_word() const { return words.empty() ? "" : words.front().span.text(); }
  bool opens_conditional() const { return keyword.starts_with("if"); }
  bool continues_conditional() const { return keyword.starts_with("el"); }
};

// The text need not be in one of the unit's files.
std::vector<Directive> read_directives(const Unit& unit, const Span& text);

bool is_before(const Unit& unit, clang::SourceLocation one, clang::SourceLocation other);
// Null if the name is not a macro there.
const clang::MacroInfo* macro_at(const Unit& unit, std::string_view name, clang::SourceLocation location);
// Neither the user's files nor a flag define it.
bool is_systems(const Unit& unit, const clang::MacroInfo& macro);
// Each time that one of the user's files is read, after the file that includes it.
std::vector<std::pair<clang::FileID, const SourceFile*>> inclusions_of(const Unit& unit);
// The words are those of an #include.
bool may_include_users_file(const Unit& unit, const std::vector<Unit::Token>& words);

// The parts of a #define.
struct MacroText {
  explicit MacroText(const Directive& definition);

  // The identifiers of the body, without the parameters.
  std::vector<std::string_view> names() const;

  bool is_function = false;
  std::vector<Unit::Token> parameters;
  std::vector<Unit::Token> body;
};

// A file that is included twice has its directives twice.
class Conditionals {
 public:
  struct Group;

  // From one #if, #elif or #else to the next directive of its group.
  struct Branch {
    const Group* group;
    Directive directive;
    clang::SourceLocation location;
    Span text;
    bool is_compiled = false;
  };

  struct Group {
    const Branch* parent;  // null outside all conditionals
    clang::FileID file;
    std::deque<Branch> branches;
    bool is_include_guard = false;

    bool is_evaluated() const { return parent == nullptr || parent->is_compiled; }
    const Branch* taken() const;
  };

  // Any directive but a conditional's.
  struct Placed {
    Directive directive;
    clang::SourceLocation location;
    const Branch* branch;

    bool is_compiled() const { return branch == nullptr || branch->is_compiled; }
  };

  explicit Conditionals(const Unit& unit);

  const std::deque<Group>& groups() const { return groups_; }
  const std::deque<Placed>& others() const { return others_; }
  // Each #define, #undef and pop_macro of the name, in the unit's order.
  std::vector<const Placed*> changes_of(std::string_view macro) const;
  // The #define that is in force there, if the user's files have it.
  const Placed* definition_at(std::string_view macro, clang::SourceLocation location) const;

  // The innermost, which may be in a file that includes this one.
  const Branch* branch_at(clang::SourceLocation location) const;
  bool is_skipped(clang::SourceLocation location) const;
  // Whether every build that compiles `user` compiles `place` too.
  bool is_compiled_with(clang::SourceLocation place, clang::SourceLocation user) const;

  // The file that has the location, and all that it includes itself, at any depth.
  std::set<const SourceFile*> files_brought_by(clang::SourceLocation location) const;

 private:
  void read_file(clang::FileID id, const SourceFile& file);
  void note_change(const Placed& placed);

  const Unit& unit_;
  std::deque<Group> groups_;
  std::deque<Placed> others_;
  std::map<clang::FileID, std::vector<const Branch*>> branches_;  // in the order of their starts
  std::map<std::string, std::vector<const Placed*>, std::less<>> changes_;
};

}  // namespace autotune::rewriter
