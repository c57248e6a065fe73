// Padding a shared array at file scope. Other kernels may use it, in this file or another, and rely on its size and
// layout. Nothing that a block leaves in it outlives the block, so this kernel can have a padded array of its own.
//
//   __shared__ float tile[32][32];   ->   the same, and before the kernel:
//                                         __shared__ Padded<decltype(tile), 1>::Type tile_own;
//   tile[y][x]                            tile_own[y][x], also in copies of the functions that the kernel calls
#pragma once

#include <string>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

bool is_at_file_scope(const Variant& variant, const Variable& array);

// Declares an array like this one, with `extra` more elements in its last dimension. `extra_text` says that number.
VariablePtr declare_own_array(Variant& variant, const Variable& array, std::int64_t extra,
                              const std::string& extra_text);

// For an array with dimensions. Refuses unless each use names one element.
void pad_outer_array(Variant& variant, const VariablePtr& array, int amount);

}  // namespace autotune::rewriter
