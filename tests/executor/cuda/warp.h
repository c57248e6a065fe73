// Shuffles and votes, all built on one exchange of values between a warp's lanes.
#pragma once

#include <stdint.h>

#include "tests/executor/cuda/threads.h"

namespace autotune::testing {

struct WarpValues {
  unsigned lanes = 0;         // those that took part
  uint64_t values[warpSize];  // all ones for the others
};

// Waits until every lane of `mask` that has not exited offers a value with the same mask.
const WarpValues& exchange_in_warp(unsigned mask, uint64_t value);
int current_lane();

// `source` counts from the start of the lane's group of `width`. A lane whose source is outside keeps its value.
template <class T>
T shuffle(unsigned mask, T value, int source, int width) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  const WarpValues& warp = exchange_in_warp(mask, bits);
  if (source < width) __builtin_memcpy(&value, &warp.values[current_lane() / width * width + source], sizeof(T));
  return value;
}

}  // namespace autotune::testing

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return autotune::testing::shuffle(mask, value, source & (width - 1), width);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned own = autotune::testing::current_lane() % width;
  return autotune::testing::shuffle(mask, value, static_cast<int>(own < delta ? own : own - delta), width);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return autotune::testing::shuffle(mask, value, autotune::testing::current_lane() % width + static_cast<int>(delta),
                                    width);
}

// This one may read from an earlier group, though not from a later one.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = warpSize) {
  const int lane = autotune::testing::current_lane();
  return autotune::testing::shuffle(mask, value, (lane ^ lane_mask) - lane / width * width, width);
}

unsigned __ballot_sync(unsigned mask, int predicate);
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }
void __syncwarp(unsigned mask = 0xffffffff);
