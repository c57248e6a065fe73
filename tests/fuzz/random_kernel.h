// A random CUDA file with one kernel, and what is needed to launch it and to aim steps at it.
#pragma once

#include <string>
#include <vector>

#include "runtime/launch_rule.h"
#include "tests/fuzz/program/driver.h"
#include "tests/fuzz/random.h"

namespace autotune::fuzz {

// The kernel's integers, as positions in Call::integers.
enum Integer {
  kWidth,  // n, m and depth: the problem's extents along x, y and z
  kHeight,
  kDepth,
  kLength,  // d: of the loops
  kRadius,
  kStride,  // ld: more than any position along any axis
  kPitch,   // of a thread's own row, which is longer than any loop
  kTotal,   // more than the number of any point of the problem
};

inline constexpr int kLongestLoop = 36;
inline constexpr int kLongestFixedLoop = 16;
inline constexpr int kLargestRadius = 3;

struct Buffer {
  Contents contents;
  int alignment = 1;  // in numbers
  int element = 1;    // the same
  int family = 0;     // buffers may overlap only if they have the same, and it is not 0
};

struct RandomKernel {
  // Its host function `run` is a Runner.
  std::string source;
  std::string entry = "Kernel";
  std::vector<Buffer> buffers;

  int axes = 1;
  bool strides = false;        // the grid need not cover the problem
  bool block_per_row = false;  // a launch along x covers two axes of the problem
  int shared_bytes_per_thread = 0;

  enum class Blocks { kAny, kNoLarger, kUsual };
  Blocks blocks = Blocks::kAny;
  Dim3 usual_block;
  int usual_radius = 1;
  int usual_length = 8;

  // As steps name them.
  struct SharedArray {
    std::string name;
    bool is_flat;
  };
  std::vector<SharedArray> shared_arrays;
  std::vector<std::string> loops, local_arrays, pools, tables, vectors, small_integers;
};

// No launch from random_launches() has undefined behaviour in it, except that a few race or read unwritten shared
// memory. The driver finds and drops those. Consecutive numbers go through all themes, such as a tile loop or a local
// array.
RandomKernel random_kernel(std::uint64_t number, Random& random);

}  // namespace autotune::fuzz
