// A thread's position, and the barriers of its block.
#pragma once

#include "tests/executor/cuda/vector_types.h"

extern const uint3& threadIdx;
extern const uint3& blockIdx;
extern const dim3& blockDim;
extern const dim3& gridDim;
inline constexpr int warpSize = 32;

namespace autotune::testing {

// PTX's %dynamic_smem_size.
unsigned dynamic_shared_size();

}  // namespace autotune::testing

// Threads that have exited are not waited for. The run fails if the others wait at different calls.
void __syncthreads();
int __syncthreads_count(int predicate);
int __syncthreads_and(int predicate);
int __syncthreads_or(int predicate);

// One thread runs at a time, so every store is visible at once.
inline void __threadfence() {}
inline void __threadfence_block() {}
