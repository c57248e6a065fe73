// The attributes of a kernel. One that is not known to be harmless may change what a launch means, as __block_size__
// does. Clang's AST is no witness, since it drops the attributes that it does not know. So they are read from tokens.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// Finds the names of attributes in a stream of tokens.
class AttributeReader {
 public:
  // Whether the token names an attribute that is not known to be harmless. `word` is empty for punctuation.
  bool is_unknown(clang::tok::TokenKind kind, std::string_view word);

 private:
  clang::tok::TokenKind previous_ = clang::tok::unknown;
  int depth_ = 0;       // of brackets, since the attribute's keyword
  int list_depth_ = 0;  // at which the names stand; 0 outside an attribute
};

// The declarations of a unit that have such an attribute once their macros are expanded.
class AttributeLog {
 public:
  // Takes each token that the parser gets.
  void read(const clang::Token& token);

  // Those of the declaration that has its name at this place.
  std::set<std::string> unknown_at(clang::SourceLocation name) const;

 private:
  // A declaration, up to its body or its semicolon.
  struct Head {
    std::set<std::string> attributes;
    std::vector<clang::SourceLocation> names;
  };

  AttributeReader reader_;
  std::vector<Head> heads_{1};  // the last is being read
  clang::tok::TokenKind previous_ = clang::tok::unknown;
  int parentheses_ = 0;
};

struct AttributeObstacles {
  std::string to_copy;  // why there can be no second kernel, which also rules out every step that needs one
  std::string to_run;   // why a grid and a block do not say how it runs
};

// By all of the kernel's declarations, also those and those parts of them that an #if hides from Clang.
AttributeObstacles attribute_obstacles(const Unit& unit, const clang::FunctionDecl& kernel);

}  // namespace autotune::rewriter
