// How two buffers differ, and which differences rounding can explain. Knows no CUDA.
#pragma once

#include <cstdint>

namespace autotune::runtime {

struct Difference {
  std::uint64_t count = 0;  // of elements whose bits differ; of bytes, for data that is not floats

  // For floats only. Both are infinite if a NaN or an infinity differs.
  double largest_error = 0;
  // Relative to the expected value's magnitude plus the mean magnitude of all that differ, so that a sum which
  // cancels to almost nothing does not look far off.
  double largest_relative_error = 0;
};

// Near enough that a compiler's choice of fused multiply-adds could be the cause.
inline bool very_close(const Difference& difference, int float_bytes) {
  switch (float_bytes) {
    case 2: return difference.largest_relative_error <= 2e-3;
    case 4: return difference.largest_relative_error <= 1e-5;
    case 8: return difference.largest_relative_error <= 1e-13;
    default: return difference.count == 0;
  }
}

}  // namespace autotune::runtime
