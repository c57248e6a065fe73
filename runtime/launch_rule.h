// How a launch of the original kernel becomes a launch of a tuned one. This header has no dependencies in the
// project: the rewriter prints a host function from a rule, and the tuner evaluates the same rule.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace autotune {

struct Dim3 {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;

  unsigned& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  unsigned operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
  auto operator<=>(const Dim3&) const = default;
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  std::size_t shared_bytes = 0;
};

// The bytes of each of a kernel's arguments.
using Arguments = std::vector<std::vector<std::byte>>;

// The addresses from `begin` to before `end`, which one call has allocated.
struct Allocation {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// The members act in their order: first the conditions, then the grid grows, the axes change places, the block takes
// another shape, threads are merged, and blocks are packed. So from `reshaped` on, axes are the tuned kernel's.
struct LaunchRule {
  // Up to here a thread's position along an axis is the same number in every type that kernels compute it in.
  static constexpr std::uint64_t kMostThreadsPerAxis = 0x7fffffff;
  // Along x, so that the threads of any block stay below that.
  static constexpr Dim3 kLargestSpreadGrid{0x1fffff, 0xffff, 0xffff};
  static constexpr Dim3 kLargestGrid{0x7fffffff, 0xffff, 0xffff};
  static constexpr Dim3 kLargestBlock{1024, 1024, 64};
  static constexpr Dim3 kSameAxes{0, 1, 2};

  // An integer among the arguments.
  struct Value {
    std::size_t parameter = 0;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    std::int64_t value = 0;

    auto operator<=>(const Value&) const = default;

    // With zeros above its own.
    std::uint64_t bits_in(const Arguments& arguments) const {
      std::uint64_t bits = 0;
      std::memcpy(&bits, arguments.at(parameter).data() + offset, bytes);
      return bits;
    }

    bool is_in(const Arguments& arguments) const {
      return parameter < arguments.size() && offset + bytes <= arguments[parameter].size() &&
             std::memcmp(arguments[parameter].data() + offset, &value, bytes) == 0;
    }
  };

  // A number times some integer arguments, whose `value` is unused. Each must be positive, and the whole at most
  // kLargest.
  struct Product {
    static constexpr std::uint64_t kLargest = 0x7fffffff;

    std::uint64_t number = 1;
    std::vector<Value> factors;

    auto operator<=>(const Product&) const = default;

    // Zero if it is out of range.
    std::uint64_t value_in(const Arguments& arguments) const {
      std::uint64_t product = number;
      for (const Value& factor : factors) {
        const std::uint64_t bits = factor.bits_in(arguments);
        if (bits > kLargest || product * bits > kLargest) return 0;
        product *= bits;
      }
      return product;
    }

    // A multiplier and a shift: x / product is (x + the high half of x * multiplier) >> shift, for any x of 32 bits.
    std::array<std::uint32_t, 2> inverse_in(const Arguments& arguments) const {
      const std::uint64_t divisor = std::max<std::uint64_t>(value_in(arguments), 1);
      std::uint32_t shift = 0;
      while (std::uint64_t{1} << shift < divisor) ++shift;
      return {static_cast<std::uint32_t>((((std::uint64_t{1} << shift) - divisor) << 32) / divisor + 1), shift};
    }
  };

  // The launches on which the tuned kernel pays. It is right on the others too, so apply() and takes() ignore this and
  // the tuner can verify it anywhere. Threads are counted in the original launch, so that one figure serves any block.
  struct Boundary {
    // An integer among the arguments that is at least `least.value`, and a multiple of `multiple`.
    struct Size {
      Value least;
      bool is_signed = true;
      std::int64_t multiple = 1;

      auto operator<=>(const Size&) const = default;

      std::int64_t value_in(const Arguments& arguments) const {
        const std::uint64_t bits = least.bits_in(arguments);
        const std::size_t spare = 64 - 8 * least.bytes;
        return is_signed ? static_cast<std::int64_t>(bits << spare) >> spare : static_cast<std::int64_t>(bits);
      }
    };

    std::uint64_t threads = 0;
    std::array<std::uint64_t, 3> threads_along{};
    std::vector<Size> sizes;
    std::uint64_t most_threads = 0;  // or no limit

    auto operator<=>(const Boundary&) const = default;

    // Arguments that are not known, and so empty, count as large.
    bool admits(const LaunchShape& original, const Arguments& arguments) const {
      for (int axis = 0; axis < 3; ++axis)
        if (std::uint64_t{original.grid[axis]} * original.block[axis] < threads_along[axis]) return false;
      const std::uint64_t all = original.grid.volume() * original.block.volume();
      return all >= threads && (most_threads == 0 || all <= most_threads) &&
             (arguments.empty() || std::all_of(sizes.begin(), sizes.end(), [&](const Size& size) {
                const std::int64_t value = size.value_in(arguments);
                return (value >= size.least.value || (value < 0 && !size.is_signed)) && value % size.multiple == 0;
              }));
    }
  };

  // Along these axes the kernel knows only a thread's position in the grid, so any block will do. The rest of the rule
  // sees each thread there as a block of its own.
  std::array<bool, 3> is_flat{};

  // What the original launch must have. Required dynamic shared memory is static in the tuned kernel.
  std::optional<Dim3> block;
  std::optional<std::size_t> shared_bytes;
  std::vector<Value> values;
  // Pointers and integers that are multiples of their `value`, which is a power of two.
  std::vector<Value> aligned;
  std::vector<Value> multiples;
  // Pointers, of which the first `written` each lead into an allocation that no other does.
  std::vector<Value> apart;
  std::size_t written = 0;
  std::vector<Product> products;
  // Some of those. The tuned kernel takes the inverse of each, as a uint2, before the original's parameters.
  std::vector<Product> divisors;

  // How many blocks share the work of one.
  Dim3 spread;
  // For each of the tuned kernel's axes, the original's that it runs along.
  Dim3 axes = kSameAxes;
  // The same threads in blocks of another shape. It needs `block`.
  std::optional<Dim3> reshaped;

  // The threads along x change places within the grid.
  bool is_regrouped = false;

  // How many threads one tuned thread stands for.
  Dim3 merged;          // neighbours in the grid, which shrinks
  Dim3 merged_blocks;   // one from each of as many neighbouring blocks; the grid shrinks
  Dim3 merged_threads;  // of one block, which shrinks. It needs `block`

  // How many blocks, each of at most a warp, run as the rows of one. The grid shrinks. It needs `block`.
  std::optional<Dim3> packed;

  Boundary boundary;

  auto operator<=>(const LaunchRule&) const = default;

  bool keeps_launch() const { return *this == LaunchRule{}; }

  bool has_flat_axes() const { return is_flat != std::array<bool, 3>{}; }

  // Nothing if the launch has too many threads, or is one that no GPU takes.
  std::optional<LaunchShape> flattened(LaunchShape shape) const {
    if (has_flat_axes() && shape.block.volume() > kLargestBlock.x) return std::nullopt;
    for (int axis = 0; axis < 3; ++axis) {
      if (!is_flat[axis]) continue;
      if (std::uint64_t{shape.grid[axis]} * shape.block[axis] > kMostThreadsPerAxis ||
          shape.grid[axis] > kLargestGrid[axis] || shape.block[axis] > kLargestBlock[axis])
        return std::nullopt;
      shape.grid[axis] *= std::exchange(shape.block[axis], 1);
    }
    return shape;
  }

  Dim3 passed_grid(const LaunchShape& original) const { return flattened(original).value_or(original).grid; }

  // The tuned kernel then has one more parameter, before the others: passed_grid(), as a dim3.
  bool passes_grid() const {
    return reshaped || merged.volume() * merged_blocks.volume() * packed.value_or(Dim3{}).volume() > 1;
  }

  Dim3 permuted(const Dim3& original) const {
    return {original[static_cast<int>(axes.x)], original[static_cast<int>(axes.y)], original[static_cast<int>(axes.z)]};
  }

  Dim3 unpacked_block(const Dim3& original) const {
    const Dim3 whole = reshaped.value_or(permuted(original));
    return {whole.x / merged_threads.x, whole.y / merged_threads.y, whole.z / merged_threads.z};
  }

  Dim3 tuned_block(const Dim3& original) const {
    const Dim3 one = unpacked_block(original);
    if (!packed) return one;
    // No row lies in two warps.
    unsigned row = 1;
    while (row < one.volume()) row *= 2;
    return {row, static_cast<unsigned>(packed->volume()), 1};
  }

  // The tuned grid's extent is the original's, once spread, times this, rounded up.
  struct Ratio {
    unsigned times = 1;
    unsigned over = 1;
  };
  Ratio grid_ratio(int axis) const {
    const unsigned times = reshaped && block ? permuted(*block)[axis] : 1;
    const unsigned over =
        (reshaped ? (*reshaped)[axis] : 1) * merged[axis] * merged_blocks[axis] * packed.value_or(Dim3{})[axis];
    return {times / std::gcd(times, over), over / std::gcd(times, over)};
  }

  // Along one of the original's axes, once it is flattened and spread.
  std::uint64_t most_spread_blocks(int axis) const {
    return is_flat[axis] ? kMostThreadsPerAxis : kLargestSpreadGrid[axis];
  }

  // Whether the tuned kernel computes positions along the axis.
  bool counts_threads(int axis) const {
    return merged[axis] * merged_blocks[axis] > 1 || (is_regrouped && axis == 0) ||
           (reshaped && block && (*reshaped)[axis] != permuted(*block)[axis]);
  }

  bool takes(const Arguments& arguments) const {
    const auto divides = [&](const Value& each) { return each.bits_in(arguments) % each.value == 0; };
    return std::all_of(values.begin(), values.end(), [&](const Value& each) { return each.is_in(arguments); }) &&
           std::all_of(aligned.begin(), aligned.end(), divides) &&
           std::all_of(multiples.begin(), multiples.end(), divides) &&
           std::all_of(products.begin(), products.end(),
                       [&](const Product& each) { return each.value_in(arguments) > 0; });
  }

  // A null pointer leads nowhere. One to an allocation's start may also be the end of the one just before it.
  bool finds_apart(const Arguments& arguments, const std::vector<Allocation>& allocations) const {
    std::vector<Allocation> reached;
    for (const Value& pointer : apart) {
      const std::uint64_t address = pointer.bits_in(arguments);
      const auto own = std::find_if(allocations.begin(), allocations.end(), [&](const Allocation& each) {
        return each.begin <= address && address < each.end;
      });
      if (address != 0 && own == allocations.end()) return false;
      const Allocation reach = address == 0 ? Allocation{} : Allocation{std::min(own->begin, address - 1), own->end};
      for (std::size_t other = 0; other < std::min(written, reached.size()); ++other)
        if (reach.begin < reached[other].end && reached[other].begin < reach.end) return false;
      reached.push_back(reach);
    }
    return true;
  }

  // Nothing where the original kernel must run instead. It also must if the rule does not take the arguments.
  std::optional<LaunchShape> apply(const LaunchShape& launched) const {
    const std::optional<LaunchShape> flat = flattened(launched);
    if (!flat) return std::nullopt;
    const LaunchShape& original = *flat;
    if (block.value_or(original.block) != original.block ||
        shared_bytes.value_or(original.shared_bytes) != original.shared_bytes)
      return std::nullopt;
    const Dim3 unpacked = unpacked_block(original.block);
    LaunchShape tuned{permuted(original.grid), tuned_block(original.block), shared_bytes ? 0 : original.shared_bytes};
    for (int axis = 0; axis < 3; ++axis) {
      const unsigned parts = permuted(spread)[axis];
      const std::uint64_t blocks = std::uint64_t{tuned.grid[axis]} * parts;
      const auto [times, over] = grid_ratio(axis);
      const std::uint64_t extent = (blocks * times + over - 1) / over;
      if (unpacked[axis] % merged[axis] != 0 || tuned.block[axis] > kLargestBlock[axis] ||
          extent > kLargestGrid[axis] || (parts > 1 && blocks > most_spread_blocks(static_cast<int>(axes[axis]))) ||
          (counts_threads(axis) && blocks * permuted(original.block)[axis] > kMostThreadsPerAxis))
        return std::nullopt;
      tuned.grid[axis] = static_cast<unsigned>(extent);
    }
    return tuned;
  }
};

}  // namespace autotune
