#include "rewriter/inference/ragged.h"

#include <algorithm>
#include <cstring>

#include "rewriter/analysis/accesses.h"

namespace autotune::rewriter {
namespace {

// An integer among the arguments: its parameter, and its offset in that.
using Field = std::pair<std::int64_t, std::int64_t>;
using Fields = std::set<Field>;

// Smaller numbers are taken for radii, counts of channels and the like. Sizes keep their order, so a width still fits
// its pitch.
std::int64_t smaller_size(std::int64_t size) {
  constexpr std::int64_t kSmall = 64;
  return size <= kSmall + 1 ? size : (kSmall + (size - kSmall) / 8 * 5 + 6) / 8 * 8 - 5;
}

unsigned smaller_extent(unsigned blocks) { return std::min(blocks, (blocks / 8 * 5 + 2) | 1); }

struct Mentions {
  Fields all;
  Fields strides;  // that multiply something other than an argument

  void add(const Index& index) {
    for (const auto& [product, coefficient] : index.terms()) {
      const bool is_stride = std::ranges::any_of(product, [](const Atom* atom) {
        return !atom->dependence.loops.empty() || (atom->dependence.axes & ~Dependence::kLaunch) != 0;
      });
      for (const Atom* atom : product) {
        for (const Index& operand : atom->operands) add(operand);
        if (atom->op != Op::kParameter || atom->is_pointer) continue;
        all.emplace(atom->first, atom->second);
        if (is_stride) strides.emplace(atom->first, atom->second);
      }
    }
  }
};

unsigned axes_of(const Index& index) {
  const unsigned axes = index.dependence().axes;
  return (axes | axes >> 3) & Dependence::kThreads;
}

// The integers that bound the kernel's work. Not one whose change could make two threads store to one place.
Fields sizes_in(const Analysis& analysis) {
  Mentions bounds;
  Mentions unguarded_stores;
  for (const Access& access : analysis.accesses) {
    unsigned guarded = 0;
    for (const Control& control : access.context) {
      Mentions own;
      own.add(control.condition);
      if (!own.all.empty()) guarded |= axes_of(control.condition);
      bounds.add(control.condition);
    }
    if (access.writes && (axes_of(access.address) & ~guarded) != 0) unguarded_stores.add(access.address);
  }
  std::erase_if(bounds.all, [&](const Field& field) {
    return bounds.strides.contains(field) || unguarded_stores.all.contains(field);
  });
  return bounds.all;
}

}  // namespace

ModelLaunch ragged_launch(const ParsedKernel& kernel, ModelLaunch launch) {
  for (int axis = 0; axis < 3; ++axis) launch.shape.grid[axis] = smaller_extent(launch.shape.grid[axis]);
  const Fields sizes = sizes_in(analyse(*kernel.function, kernel.function->body));
  for (std::size_t position = 0; position < launch.arguments.size(); ++position) {
    for (const ScalarField& field : kernel.info.parameters[position].scalars) {
      const bool is_signed = field.type.kind == Scalar::Kind::kSigned;
      if (!sizes.contains({position, field.offset}) || (!is_signed && field.type.kind != Scalar::Kind::kUnsigned))
        continue;
      std::byte* bytes = &launch.arguments[position][field.offset];
      std::int64_t value = 0;
      std::memcpy(&value, bytes, field.type.bytes);
      value = smaller_size(truncated(value, static_cast<std::int64_t>(field.type.bytes), is_signed));
      std::memcpy(bytes, &value, field.type.bytes);
    }
  }
  return launch;
}

}  // namespace autotune::rewriter
