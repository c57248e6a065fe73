#pragma once

namespace autotune::testing {

// Copies of a struct aligned to 8 bytes or more, such as a float4, from and to memory that cudaMalloc gave out.
struct VectorAccesses {
  long loads = 0;
  long stores = 0;
};

// Those since the last call.
VectorAccesses take_vector_accesses();

}  // namespace autotune::testing
