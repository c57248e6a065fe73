// All that a kernel needs in order to compile.
#pragma once

#include <set>
#include <vector>

#include "rewriter/frontend/unit.h"

namespace autotune::rewriter {

// What runs leaves out host-only members, and the operators that a template may or may not mean.
enum class Follow { kWhatMustCompile, kWhatRuns };

struct Reach {
  // The user's declarations at namespace scope, in order. Those that share text, as in `int a, b;`, count as one.
  std::vector<const clang::Decl*> declarations;
  std::vector<Span> spans;                      // one for each
  std::vector<const clang::Decl*> declarators;  // all that those declare, as `int a, b;` does two

  std::set<clang::FileID> system_headers;  // that declare something it uses
  std::vector<const clang::VarDecl*> symbols;
  std::vector<const clang::VarDecl*> constants;  // declared __constant__, const or not
  bool has_dynamic_shared = false;
};

Reach find_reach(const Unit& unit, const clang::FunctionDecl& kernel, Follow follow = Follow::kWhatMustCompile);

}  // namespace autotune::rewriter
