// Reads a function's text before preprocessing, to find what another build would compile and this parse did not.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewriter/frontend/unit.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct FunctionText {
  // Each unqualified identifier of the text, and of every definition of the macros that it names.
  std::multimap<std::string, Span> names;
  std::vector<Function::Hidden> hidden;
};

// Every #define of the user's files, in skipped branches too.
class MacroTexts {
 public:
  explicit MacroTexts(const Unit& unit);

  FunctionText read(const Span& body) const;

 private:
  using Names = std::vector<Span>;

  const Unit& unit_;
  std::multimap<std::string, Names> definitions_;
};

}  // namespace autotune::rewriter
