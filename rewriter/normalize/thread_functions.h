// Brings all that depends on a thread's position into the kernel's own body, for steps that give a thread other work.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The variant's body, with the functions that read the thread's position or wait at a barrier written out in it.
// Refuses if a position may still be read where it cannot be replaced.
NodePtr body_with_positions(Variant& variant);

// Its last part, which refuses nothing.
NodePtr with_thread_functions_inlined(Variant& variant);

}  // namespace autotune::rewriter
