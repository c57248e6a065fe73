// Names for the parameters and locals of a function that is added beside the kernel.
#pragma once

#include <string>
#include <string_view>

#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

bool is_word_letter(char letter);
bool has_word(std::string_view text, std::string_view word);
std::string with_word_replaced(std::string text, std::string_view word, std::string_view other);

// `::ns::`, by which code anywhere names what stands beside the kernel.
std::string scope_of(const ParsedKernel& kernel);

// The wish, with underscores until it is neither a macro nor a word of `taken`. The kernel's own variables are out of
// sight there, so they do not count.
std::string name_beside_kernel(const ParsedKernel& kernel, std::string wish, std::string_view taken = {});
// A function's text, with that done to each name that has an `@` before it somewhere, and without those marks.
std::string clear_of_macros(const ParsedKernel& kernel, std::string text);

}  // namespace autotune::rewriter
