// For rewrites that give a kernel more shared memory.
#pragma once

#include <cstdint>

#include "rewriter/analysis/hardware.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// How much more static shared memory the kernel may have. Negative if it has too much.
std::int64_t spare_shared_bytes(const Variant& variant);
// `cause` is what was moved there last.
void refuse_excess_shared_memory(const Variant& variant, const Variable& cause);

// The thread's number in its block, with x varying fastest, as warps are formed.
NodePtr flat_thread_index();

}  // namespace autotune::rewriter
