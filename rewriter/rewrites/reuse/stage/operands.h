// Which loops stage can take, and which of their accesses a block's threads could make for each other.
#pragma once

#include <string>
#include <vector>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The variant's body as stage sees it: with the functions that load written out, and one counter to a loop.
NodePtr stageable_body(Variant& variant);

// As a step names the loop. Empty for one that it cannot take.
std::string stage_name(const Loop& loop);

// The axes along which the block has several threads and the address differs between them, and those where it does not.
unsigned own_axes(const Access& access, const Dim3& block);
unsigned sharing_axes(const Access& access, const Dim3& block);

// The accesses that each iteration makes, and that other threads of the block make too or would make better.
std::vector<const Access*> stageable_accesses(const Analysis& analysis, int loop, const Dim3& block);

}  // namespace autotune::rewriter
