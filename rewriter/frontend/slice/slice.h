// One self-contained text with only what the kernel reaches. NVRTC compiles few real files as they are.
#pragma once

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/slice/reach.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Leaves a gap for `kernel`. With no such span, all is in the first half.
Slice write_slice(const Unit& unit, const Conditionals& conditionals, const Reach& reach, const Span& kernel);

// A #define or an #undef of the user's that took effect.
struct MacroLine {
  clang::SourceLocation location;
  std::string name;
  Span span;  // from the name on
  bool defines = false;
};

std::vector<MacroLine> macro_lines(const Unit& unit);

// The text of one of the reach's spans, as the slice has it.
std::string without_omissions(Span span, const Reach& reach);

}  // namespace autotune::rewriter
