// A step's arguments. Steps name their targets by the original declaration, so a recipe means the same whatever
// other steps it has. The readers throw InputError.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "rewriter/recipe.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The step is wrong for every kernel: no rewrite has its name, or takes such words. In a proposal that is a bug.
class MalformedStep : public InputError {
 public:
  using InputError::InputError;
};

int number_argument(const Step& step, std::size_t position, int least, int most);
std::int64_t wide_argument(const Step& step, std::size_t position, std::int64_t least, std::int64_t most);

// Their first arguments.
std::set<std::string> targets_of(const Recipe& steps);

// Three sizes from `position` on, of which the last ones may be left out.
Dim3 block_argument(const Step& step, std::size_t position);

// 0, 1 or 2 for the word "x", "y" or "z".
int axis_argument(const Step& step, const std::string& word);

// The variant's block, which an earlier step must have fixed.
Dim3 required_block(const Step& step, const Variant& variant);

[[noreturn]] void reject_form(const Step& step, std::string_view usage);

// The array's name, and `name@line` if the kernel has several arrays of that name.
std::string array_name(const Variant& variant, const Variable& array);

// The shared array that the step's first argument names, wherever it is declared.
VariablePtr shared_array_argument(const Step& step, const Variant& variant);

// The declarator, in the variant's tree, of the local array that the step's first argument names.
NodePtr local_array_argument(const Step& step, const Variant& variant);

}  // namespace autotune::rewriter
