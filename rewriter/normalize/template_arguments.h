// The template arguments of a call, in words that mean the same in every build: as they are written there, or as the
// variables that they are deduced from were declared. Clang's values would lose a macro or a typedef.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct TemplateArgument {
  std::string name;      // of the parameter
  std::string declared;  // what stands before that name: `class`, `typename` or an integer type
  std::string words;

  bool is_type() const { return declared == "class" || declared == "typename"; }
  // `using T = real;` or `constexpr int N = TILE;`
  std::string definition() const;
};

// Empty for a function that is no template. Nothing if one cannot be put in words.
std::optional<std::vector<TemplateArgument>> template_arguments(const Node& call);

// The call's type, named by its template argument if it is one. Null if it depends on one in another way.
TypePtr written_result_type(const Node& call, const std::vector<TemplateArgument>& arguments);

}  // namespace autotune::rewriter
