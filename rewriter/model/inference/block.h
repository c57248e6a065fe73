// The block that a kernel was written for.
#pragma once

#include <string>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

struct BlockChoice {
  Dim3 block;
  std::string reason;
};

// From a launch site, else from the tiles that the indices step by, else the usual one within the launch bounds.
BlockChoice infer_block(const ParsedKernel& kernel, const Analysis& analysis);

}  // namespace autotune::rewriter
