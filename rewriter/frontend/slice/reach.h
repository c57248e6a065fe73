// All that a kernel needs in order to compile.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// What runs leaves out host-only members, and the functions that a template may mean but does not. The whole file
// leaves out only the bodies of host functions and of other kernels.
// What decides has those functions too, and the host code that gives the types of a lambda's captures.
enum class Follow { kWhatRuns, kWhatDecides, kWholeFile };

struct Reach {
  // The user's declarations at namespace scope, in order. Those that share text, as in `int a, b;`, count as one.
  // The closures of extended lambdas come last.
  std::vector<const clang::Decl*> declarations;
  std::vector<Span> spans;                      // one for each
  std::vector<const clang::Decl*> declarators;  // all that those declare, as `int a, b;` does two

  std::map<Span, std::string> omissions;  // inside those spans, with the text that stands for each

  std::vector<const clang::NamedDecl*> system_declarations;  // that it uses
  std::vector<const clang::VarDecl*> symbols;
  std::vector<const clang::VarDecl*> constants;  // declared __constant__, const or not
  std::set<std::string> operators;               // that it applies to structs or enums, and so may get another overload
  bool has_dynamic_shared = false;
  bool has_extended_lambda = false;
  bool makes_addresses = false;  // as KernelInfo has it
};

Reach find_reach(const Unit& unit, const clang::FunctionDecl& kernel, Follow follow = Follow::kWhatRuns);

}  // namespace autotune::rewriter
