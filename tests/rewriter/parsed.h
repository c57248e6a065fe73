// A kernel's tree, for tests of the parts behind the rewriter's interface.
#pragma once

#include "rewriter/frontend/frontend.h"
#include "tests/rewriter/subject.h"

namespace autotune::testing {

// The kernel is named Kernel.
inline std::shared_ptr<const rewriter::ParsedKernel> parsed(const std::string& source) {
  const TempFolder folder;
  return rewriter::parse_kernel(source_options(folder.write("kernel.cu", source)), "Kernel");
}

}  // namespace autotune::testing
