// What constant tells those who propose it.
#pragma once

#include <string>

#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// As a step names the table.
std::string table_name(const ParsedKernel& kernel, const Variable& table);

}  // namespace autotune::rewriter
