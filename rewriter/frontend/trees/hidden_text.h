// Reads a function's text before preprocessing, to find the names and directives that are not in its tree.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/trees/function_body.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct FunctionText {
  // Each unqualified identifier of the text that this build compiles, and of the macros that it names.
  std::multimap<std::string, Span> names;
  std::vector<Function::Hidden> hidden;
};

FunctionText read_function_text(const Unit& unit, const Conditionals& conditionals, const FunctionBody& source,
                                clang::SourceRange body);

}  // namespace autotune::rewriter
