// The layout of new code in the user's file, by libFormat.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// The file after the edits. With a .clang-format, or where the kernel's braces stand on lines of their own, the edits
// of whole lines follow that style. Otherwise only lines that are too long are broken. No token changes.
std::string formatted_text(const ParsedKernel& kernel, const SourceFile& file, const std::vector<Edit>& edits);

// For a comment in the file.
std::size_t column_limit(const SourceFile& file);

}  // namespace autotune::rewriter
