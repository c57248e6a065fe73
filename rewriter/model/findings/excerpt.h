// The user's own text, for a diagnosis to point at.
#pragma once

#include <string>
#include <vector>

#include "rewriter/diagnosis.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// The node's text, as far as its first line goes. Where a macro wrote it or `node` is null, `word` on that line.
Excerpt excerpt_of(const NodePtr& node, const Line& line, const std::string& word = {});

Excerpt kernel_name(const ParsedKernel& kernel);

// In the order of files and lines.
std::vector<Listing> listings_of(const ParsedKernel& kernel);

}  // namespace autotune::rewriter
