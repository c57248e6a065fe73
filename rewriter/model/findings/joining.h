// A thread's accesses to neighbouring bytes, such as the members of one struct.
#pragma once

#include <map>

#include "rewriter/analysis/memory/accesses.h"

namespace autotune::rewriter {

// The compiler reads `v[i].x * v[i].y` with one instruction, if the struct is aligned and no store in between could
// change it. One to another member of such a struct cannot. For each such access: the width of that instruction for the
// first, and 0 for the others.
std::map<const Access*, int> joined_members(const Analysis& analysis);

// For one of those, the address of its struct.
Index record_address(const Access& access);

// How many bytes the access and its like use, of those that lie less than `step` from it.
std::int64_t bytes_used_nearby(const Analysis& analysis, const Access& access, std::int64_t step);

}  // namespace autotune::rewriter
