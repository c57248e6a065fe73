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

// The lanes that wait at this call once no other lane of the warp can go on.
unsigned __activemask();

inline unsigned __match_all_sync(unsigned mask, unsigned long long value, int* agree) {
  *agree = __all_sync(mask, __shfl_sync(mask, value, __builtin_ctz(mask)) == value);
  return *agree ? mask : 0;
}

#define EXECUTOR_REDUCTION(name, combined)                                                           \
  template <class T>                                                                                 \
  T name(unsigned mask, T value) {                                                                   \
    const auto& warp = autotune::testing::exchange_in_warp(mask, value);                             \
    for (int lane = 0; lane < warpSize; ++lane) {                                                    \
      const T other = static_cast<T>(warp.values[lane]);                                             \
      if ((warp.lanes >> lane & 1) && lane != autotune::testing::current_lane()) value = (combined); \
    }                                                                                                \
    return value;                                                                                    \
  }

EXECUTOR_REDUCTION(__reduce_add_sync, value + other)
EXECUTOR_REDUCTION(__reduce_min_sync, other < value ? other : value)
EXECUTOR_REDUCTION(__reduce_max_sync, other > value ? other : value)
EXECUTOR_REDUCTION(__reduce_and_sync, (value & other))
EXECUTOR_REDUCTION(__reduce_or_sync, value | other)
EXECUTOR_REDUCTION(__reduce_xor_sync, value ^ other)

#undef EXECUTOR_REDUCTION
