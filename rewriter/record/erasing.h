#pragma once

#include <cstddef>
#include <string>

namespace autotune::rewriter {

// Takes out the bytes, and the blank line or the line break that sets them off.
void erase_paragraph(std::string& text, std::size_t begin, std::size_t end);
void erase_lines(std::string& text, std::size_t begin, std::size_t end);
// The same with the line break before them, so that the next line keeps every byte.
void erase_own_line(std::string& text, std::size_t begin, std::size_t end);

}  // namespace autotune::rewriter
