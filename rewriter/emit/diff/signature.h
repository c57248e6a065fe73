// The tuned kernel's name and parameters.
#pragma once

#include <string>
#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// `__launch_bounds__(...)` before the kernel's name, or none.
Span written_launch_bounds(const Definition& definition);

// Renames the kernel and puts a parameter before the others, where `name` and `parameter` are not empty. Parameters
// that were lined up under the first stay so, also if the caller drops `dropped` letters after the name.
std::vector<Edit> signature_edits(const Definition& definition, const std::string& name, const std::string& parameter,
                                  std::size_t dropped = 0);

}  // namespace autotune::rewriter
