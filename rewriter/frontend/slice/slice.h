// One self-contained text with only what the kernel reaches. NVRTC compiles few real files as they are.
#pragma once

#include "rewriter/frontend/slice/reach.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Leaves a gap for `kernel`. With no such span, all is in the first half.
Slice write_slice(const Unit& unit, const Reach& reach, const Span& kernel);

Provenance describe_provenance(const Unit& unit, const SourceOptions& options, const Reach& reach, const Span& kernel);

}  // namespace autotune::rewriter
