#pragma once

#include <stddef.h>

namespace autotune::testing {

// Copies of a struct aligned to 8 bytes or more, such as a float4, from and to memory that cudaMalloc gave out.
struct VectorAccesses {
  long loads = 0;
  long stores = 0;
};

// Makes the driver know memory that did not come from cudaMalloc, as if it had.
void add_allocation(const void* begin, size_t bytes);

// Those since the last call.
VectorAccesses take_vector_accesses();

}  // namespace autotune::testing
