// Index expressions: integers, addresses and conditions as polynomials over atoms.
//
// An atom is something that the analysis does not take apart: threadIdx.x, a parameter, the number of a loop's
// iteration, an array's address, or an operation that is no polynomial, such as a remainder. For
//   int row = blockIdx.y * 16 + threadIdx.y;
//   for (int k = 0; k < n; k += 2) sum += a[row * n + k];
// the load's address is  a + 64 blockIdx.y n + 4 threadIdx.y n + 8 iteration.  That shows at once that it is uniform
// along x and has a stride of 8 bytes in the loop. Given numbers for the atoms it gives a warp's 32 addresses.
//
// What cannot be modelled, such as a loaded value, is an opaque atom. It still knows what it varies with.
//
// The arithmetic is that of integers without bounds, so it matches the kernel's only up to wrap-around at 32 bits. A
// rewrite that needs neighbouring addresses must also check them in the code that it emits.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "rewriter/analysis/hardware.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct Dependence {
  enum : unsigned {
    kThreads = 07,  // one bit an axis, from x
    kBlocks = 070,
    kLaunch = 1U << 7,     // parameters, and the grid's and block's shape
    kData = 1U << 8,       // the contents of memory
    kIrregular = 1U << 9,  // differs between threads in a way that is not modelled
    kCopy = 077U << 10,    // the copies of a merged thread, one bit for each of their axes
    kEverything = (1U << 16) - 1,
  };

  static constexpr unsigned thread(int axis) { return 1U << axis; }
  static constexpr unsigned block(int axis) { return 8U << axis; }
  // For a node's `axis` bits.
  static constexpr unsigned copies(std::int64_t bits) { return static_cast<unsigned>(bits) << 10; }

  unsigned axes = 0;
  std::set<int> loops;

  Dependence& operator|=(const Dependence& other);

  // In one iteration of its loops.
  bool is_same_in_launch() const { return (axes & ~kLaunch) == 0; }
  bool is_same_in_block() const { return (axes & (kThreads | kIrregular)) == 0; }
  // `width` is the block's size along x. With whole warps in each row, the other axes are the same in a warp.
  bool is_same_in_warp(unsigned width) const {
    return width % kWarpSize == 0 ? (axes & (thread(0) | kIrregular)) == 0 : is_same_in_block();
  }
  // Whether it differs between threads only in ways that are modelled.
  bool is_regular() const { return (axes & kIrregular) == 0; }
  // The axes of the launch along which it varies, by their threads or their blocks.
  unsigned launch_axes() const { return (axes | axes >> 3) & kThreads; }
};

struct Atom;

class Index {
 public:
  struct ByAge {
    bool operator()(const std::vector<const Atom*>& left, const std::vector<const Atom*>& right) const;
  };
  // From a product of atoms to its coefficient. The empty product holds the constant.
  using Terms = std::map<std::vector<const Atom*>, std::int64_t, ByAge>;

  Index(std::int64_t constant = 0);
  explicit Index(const Atom* atom);

  friend Index operator+(const Index& left, const Index& right);
  friend Index operator-(const Index& left, const Index& right);
  friend Index operator*(const Index& left, const Index& right);
  bool operator==(const Index& other) const { return terms_ == other.terms_ || terms() == other.terms(); }
  bool operator<(const Index& other) const { return terms_ != other.terms_ && terms() < other.terms(); }

  const Terms& terms() const { return terms_ ? *terms_ : kNoTerms; }
  std::optional<std::int64_t> constant() const;
  std::int64_t constant_term() const;
  // The atom, if the index is just that.
  const Atom* atom() const;
  // The one pointer that an address is an offset from, or null.
  const Atom* base() const;
  Dependence dependence() const;

  // How much it grows with each step of an iteration or copy atom, if that is a constant.
  std::optional<std::int64_t> stride(const Atom* counter) const;

  // What multiplies the atoms that `matches` accepts, in the terms that have one.
  Index coefficient(const std::function<bool(const Atom&)>& matches) const;

 private:
  static Index of(Terms terms);

  static const Terms kNoTerms;
  // Copies share them, since each branch copies all variables and each access all the conditions around it.
  std::shared_ptr<const Terms> terms_;
};

enum class Op {
  kBuiltin,    // first: a Builtin; second: the axis
  kCopy,       // first: the bit of its axis
  kParameter,  // first: its position; second: the offset of a field in it
  kAddressOf,  // `variable`
  kIteration,  // first: the loop
  kOpaque,     // first: a serial number
  kDivide,
  kRemainder,
  kPower,
  kShiftRight,
  kAnd,
  kOr,
  kXor,
  kMin,
  kMax,
  kLess,  // has `bytes` if it is unsigned, and then `first` is what was added to the right side for a <=
  kEqual,
  kSelect,     // condition, value, value
  kTruncate,   // to `bytes`
  kAtCopy,     // value, copy; first: the bit of its axis
  kWithField,  // struct, value: the struct with `bytes` at offset `first` replaced
};

struct Atom {
  Op op = Op::kOpaque;
  std::vector<Index> operands;
  std::int64_t first = 0;
  std::int64_t second = 0;
  std::int64_t bytes = 0;
  bool is_signed = false;
  bool is_pointer = false;
  const Variable* variable = nullptr;
  Dependence dependence;
  std::size_t age = 0;
  int height = 0;  // of the longest chain of operations that leads to it

  bool is_operation() const { return !operands.empty(); }
  bool is(Builtin which) const { return op == Op::kBuiltin && static_cast<Builtin>(first) == which; }
};

// Owns atoms, and gives equal ones the same address.
class Atoms {
 public:
  // The end of a very long chain of operations is opaque, so that what walks an index may recurse.
  Index make(Atom atom);
  Index opaque(Dependence dependence, bool is_pointer = false);
  // Folds constants.
  Index apply(Op op, std::vector<Index> operands);
  Index at_copy(const Index& value, int axis_bit, std::int64_t copy);
  Index negation(const Index& condition) { return apply(Op::kEqual, {condition, 0}); }
  // The index, or an opaque one where it has grown too large to be of use.
  Index bounded(const Index& index);

 private:
  // `x / d * d + x % d` is `x`.
  Index recombined(Index index);

  using Key = std::tuple<Op, std::int64_t, std::int64_t, std::int64_t, bool, bool, const Variable*, std::vector<Index>>;

  std::vector<std::unique_ptr<Atom>> atoms_;
  std::map<Key, const Atom*> known_;
};

// These see each atom of the index and of its atoms' operands, once.
void for_each_atom(const Index& index, const std::function<void(const Atom&)>& handle);
bool has_atom(const Index& index, const std::function<bool(const Atom&)>& matches);

// How much an index grows from one thread to the next along an axis, apart from operations that are no polynomial.
Index thread_stride(const Index& index, int axis);

// One of the operations from kDivide to kEqual, on numbers. It is total: what C++ leaves undefined gives something.
std::int64_t compute(Op op, std::int64_t left, std::int64_t right);
std::int64_t wrapping_sum(std::int64_t left, std::int64_t right);
std::int64_t wrapping_product(std::int64_t left, std::int64_t right);
std::int64_t truncated(std::int64_t value, std::int64_t bytes, bool is_signed);

}  // namespace autotune::rewriter
