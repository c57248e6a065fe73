// Text that may hold the user's names, paths and source.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "rewriter/diagnostics.h"

namespace autotune::tuner {

// Valid UTF-8 that a terminal or a browser shows and does not obey. Control characters other than tabs and line ends,
// those that reverse the direction of text, and stray bytes become U+FFFD.
std::string printable(std::string_view text);

// In characters, of valid UTF-8.
std::size_t width_of(std::string_view text);

// The first line that names an error, since warnings can come before it; or else the first line.
std::string headline(const std::string& log);

// As one word, whatever it holds.
std::string quoted_for_shell(const std::string& word);

// Such as "src/k.cu:7", from the working folder if the file is under it.
std::string describe(const rewriter::Place& place);

}  // namespace autotune::tuner
