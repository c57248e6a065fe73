// From a file to a ParsedKernel. This folder alone sees Clang's AST.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rewriter/source_options.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Both throw InputError.
std::shared_ptr<ParsedKernel> parse_kernel(const SourceOptions& options, const std::string& entry);
std::vector<std::string> parse_kernel_names(const SourceOptions& options);

}  // namespace autotune::rewriter
