#include "rewriter/model/inference/ragged.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// An integer among the arguments: its parameter, and its offset in that.
using Field = std::pair<std::int64_t, std::int64_t>;
using Fields = std::set<Field>;

constexpr std::int64_t kSmall = 65;

// Five eighths of each size, made odd. Sizes keep their order and their small differences, so a width still fits its
// pitch and a halo stays. Small numbers are taken for radii, counts of channels and the like.
std::map<std::int64_t, std::int64_t> smaller_sizes(const std::set<std::int64_t>& sizes, bool keeps_alignment) {
  constexpr std::int64_t kNear = 16;
  std::map<std::int64_t, std::int64_t> smaller;
  std::int64_t previous = 0;
  for (const std::int64_t size : sizes) {
    const std::int64_t cut = ((kSmall + (size - kSmall) / 8 * 5) / 16 * 16) + (keeps_alignment ? 8 : 3);
    const std::int64_t least = smaller[previous] + std::min(size - previous, kNear);
    smaller[size] = size <= kSmall ? size : size - previous <= kNear ? least : std::clamp(cut, least, size);
    previous = size;
  }
  return smaller;
}

// An odd number of blocks that reaches past the smaller size.
unsigned smaller_extent(unsigned blocks, unsigned threads) {
  constexpr unsigned kSlack = 64;
  return std::min(blocks, (blocks - blocks / 8 * 3 + kSlack / threads + 1) | 1);
}

bool is_integer(const Atom& atom) { return atom.op == Op::kParameter && !atom.is_pointer; }

struct Mentions {
  Fields all;
  Fields strides;  // that multiply something other than an argument
  std::set<const Atom*> seen;

  void add(const Index& index) {
    for (const auto& [product, coefficient] : index.terms()) {
      const bool is_stride = std::ranges::any_of(product, [](const Atom* atom) {
        return !atom->dependence.loops.empty() || !atom->dependence.is_same_in_launch();
      });
      for (const Atom* atom : product) {
        if (seen.insert(atom).second)
          for (const Index& operand : atom->operands) add(operand);
        if (!is_integer(*atom)) continue;
        all.emplace(atom->first, atom->second);
        if (is_stride) strides.emplace(atom->first, atom->second);
      }
    }
  }
};

// The integers that bound the kernel's work. Not one whose change could make two threads store to one place.
Fields sizes_in(const Analysis& analysis) {
  Mentions bounds;
  Mentions unguarded_stores;
  std::map<Index, unsigned> checked_axes;  // that a condition compares with an argument
  for (const Access& access : analysis.accesses) {
    unsigned guarded = 0;
    for (const Control& control : access.context) {
      const auto [checked, is_new] = checked_axes.try_emplace(control.condition);
      if (is_new) {
        if (has_atom(control.condition, is_integer)) checked->second = control.condition.dependence().axes;
        bounds.add(control.condition);
      }
      guarded |= checked->second;
    }
    // Blocks that each take a row need no check if their threads have one.
    guarded |= (guarded & Dependence::kThreads) << 3;
    const unsigned unguarded =
        access.address.dependence().axes & (Dependence::kThreads | Dependence::kBlocks) & ~guarded;
    if (access.writes && unguarded != 0) unguarded_stores.add(access.address);
  }
  std::erase_if(bounds.all, [&](const Field& field) {
    return bounds.strides.contains(field) || unguarded_stores.all.contains(field);
  });
  return bounds.all;
}

using Places = std::multimap<std::int64_t, std::span<std::byte>>;

// The bytes of those that are positive integers, by their value.
Places places_of(const Fields& fields, const ParsedKernel& kernel, ModelLaunch& launch) {
  Places places;
  for (std::size_t position = 0; position < launch.arguments.size(); ++position) {
    for (const ScalarField& field : kernel.info.parameters[position].scalars) {
      const bool is_signed = field.type.kind == Scalar::Kind::kSigned;
      if (!fields.contains({position, field.offset}) || (!is_signed && field.type.kind != Scalar::Kind::kUnsigned))
        continue;
      const auto bytes = std::span(launch.arguments[position]).subspan(field.offset, field.type.bytes);
      std::int64_t size = 0;
      std::memcpy(&size, bytes.data(), bytes.size());
      size = truncated(size, std::ssize(bytes), is_signed);
      if (size > 0) places.emplace(size, bytes);
    }
  }
  return places;
}

bool has_vectors(const Analysis& analysis) {
  return std::ranges::any_of(analysis.accesses,
                             [](const Access& access) { return access.type && access.type->is_vector(); });
}

}  // namespace

ModelLaunch ragged_launch(const ParsedKernel& kernel, ModelLaunch launch) {
  LaunchShape& shape = launch.shape;
  for (int axis = 0; axis < 3; ++axis) shape.grid[axis] = smaller_extent(shape.grid[axis], shape.block[axis]);
  // Threads that leave before a barrier would not fill their part of a tile.
  const Effects effects = effects_of(kernel.function->body);
  if (effects.returns && (effects.traits & kBarrier)) return launch;

  const Analysis analysis = analyse(*kernel.function, kernel.function->body);
  if (analysis.unfollowed_call) return launch;
  const Fields fields = sizes_in(analysis);
  const Places places = places_of(fields, kernel, launch);
  std::set<std::int64_t> sizes;
  for (const auto& [size, bytes] : places) sizes.insert(size);
  const auto smaller = smaller_sizes(sizes, has_vectors(analysis));
  for (const auto& [size, bytes] : places) std::memcpy(bytes.data(), &smaller.at(size), bytes.size());
  return launch;
}

ModelLaunch with_odd_counts(const ParsedKernel& kernel, ModelLaunch launch) {
  constexpr std::int64_t kLeastCount = 4;
  // There a small number is often tied to the block, a tile or a vector.
  const NodePtr& body = kernel.function->body;
  if (find_trait(body, kBarrier | kWarpExchange | kOwnBlock) || find_node_or_in_callees(body, &Node::names_shared))
    return launch;
  const Analysis analysis = analyse(*kernel.function, body);
  if (analysis.unfollowed_call || has_vectors(analysis)) return launch;

  Mentions counts;
  for (const auto& [number, loop] : analysis.loops) counts.add(loop.condition);
  Fields fields = sizes_in(analysis);
  std::erase_if(fields, [&](const Field& field) { return !counts.all.contains(field); });
  for (const auto& [size, bytes] : places_of(fields, kernel, launch)) {
    const std::int64_t odd = size - 1;
    if (size >= kLeastCount && size <= kSmall && size % 2 == 0) std::memcpy(bytes.data(), &odd, bytes.size());
  }
  return launch;
}

}  // namespace autotune::rewriter
