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

// How the counters start of the loops whose sums of floats are exact.
inline constexpr const char* kExactCounter = "summed";
inline constexpr const char* kTreeCounter = "rounds";  // the same for trees in shared memory

struct Buffer {
  Contents contents;
  int alignment = 1;  // in numbers
  int element = 1;    // the same
  int family = 0;     // buffers may overlap only if they have the same, not 0, and numbers of one kind
};

// One instantiation of the kernel in one configuration of its file.
struct Setting {
  int configuration = 0;  // settings with the same number have the same defines
  bool is_other_instance = false;
  std::vector<std::string> defines;  // NAME=VALUE
  std::string runner = "run";        // the host function, a Runner
  std::vector<Buffer> buffers;
  Dim3 usual_block;
  int shared_bytes_per_thread = 0;
  std::vector<Call> calls;  // from random_launches()
};

struct RandomKernel {
  std::string source;
  std::string entry = "Kernel";

  // The first is what the rewriter is given. There are at least two configurations, and a template has two
  // instantiations in each.
  std::vector<Setting> settings;
  bool shows_other_instance = false;  // the file itself instantiates it

  bool ends_in_loop = false;
  int axes = 1;
  bool strides = false;        // the grid need not cover the problem
  bool block_per_row = false;  // a launch along x covers two axes of the problem

  enum class Blocks { kAny, kNoLarger, kUsual };
  Blocks blocks = Blocks::kAny;
  int usual_radius = 1;
  int usual_length = 8;

  // As steps name them.
  struct SharedArray {
    std::string name;
    bool is_flat;
  };
  std::vector<SharedArray> shared_arrays;
  std::vector<std::string> loops, local_arrays, own_arrays, pools, tables, vectors, small_integers;
};

// No launch from random_launches() has undefined behaviour in it, except that a few race or read unwritten shared
// memory. The driver finds and drops those. Consecutive numbers go through all themes, such as a tile loop or a local
// array.
RandomKernel random_kernel(std::uint64_t number, Random& random);

}  // namespace autotune::fuzz
