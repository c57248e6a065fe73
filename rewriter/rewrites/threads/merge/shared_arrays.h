// Shared memory in merged blocks. Each logical block has its own, but blocks that would fill an array alike share one.
#pragma once

#include "rewriter/rewrites/threads/merge/per_copy.h"

namespace autotune::rewriter {

// Of a shared variable by its name. Merged blocks use such a one in turn, with a barrier between them.
bool calls_user_of_shared(const NodePtr& tree);

// Gives each block its own copy of the shared variables that may be written through a pointer. Refuses those that
// cannot be copied.
void add_escaped_shared(PerCopy& per_copy, const NodePtr& body);

// The merged body, with the shared variables declared and used as arrays over the blocks that they vary with.
NodePtr with_shared_copies(const PerCopy& per_copy, const NodePtr& body);

}  // namespace autotune::rewriter
