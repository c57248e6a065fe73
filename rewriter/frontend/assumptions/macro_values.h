// What a macro stands for, as far as a condition on it must know.
#pragma once

#include <string>
#include <vector>

#include "rewriter/frontend/parse/directives.h"

namespace autotune::rewriter {

struct MacroValue {
  enum class Form {
    kInteger,  // digits and operators
    kType,
    kOther,
    kUnquotable,  // its text is not the same twice, or cannot be a macro's argument
  };

  Form form = Form::kOther;
  std::string use;   // `TILE`, or `AT(row, column)`
  std::string text;  // the body
};

MacroValue value_of_macro(const Unit& unit, const std::string& name, const clang::MacroInfo& macro);

// Whether all these definitions of a macro are only words such as `__device__` and `inline`, or hints on unrolling.
// No rewrite rests on the choice among them, unless this build's `definition` promises `__restrict__`.
bool is_only_specifiers(const Conditionals::Placed& definition,
                        const std::vector<const Conditionals::Placed*>& changes);

}  // namespace autotune::rewriter
