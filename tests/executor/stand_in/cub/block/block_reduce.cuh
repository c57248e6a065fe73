// The part of CUB that a step writes out: a block's sum. As there, only the first thread's result means anything.
#pragma once

#include "cuda_runtime.h"

// NOLINTBEGIN(readability-identifier-naming): the toolkit's names
namespace cub {

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };

template <class T, int kX, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int kY = 1, int kZ = 1>
class BlockReduce {
 public:
  struct TempStorage {
    T terms[kX * kY * kZ];
  };

  explicit BlockReduce(TempStorage& storage) : storage_(storage) {}

  T Sum(T term) {
    const unsigned thread = (threadIdx.z * kY + threadIdx.y) * kX + threadIdx.x;
    storage_.terms[thread] = term;
    __syncthreads();
    for (int other = 1; thread == 0 && other < kX * kY * kZ; ++other)
      __builtin_add_overflow(term, storage_.terms[other], &term);
    return term;
  }

 private:
  TempStorage& storage_;
};

}  // namespace cub
// NOLINTEND(readability-identifier-naming)
