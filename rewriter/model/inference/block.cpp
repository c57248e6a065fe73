#include "rewriter/model/inference/block.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "rewriter/analysis/ranges.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// An index is like a number whose digits are threads, iterations and blocks. In `32 blockIdx.y + 8 k + threadIdx.y`
// the next digit above the thread's says that there are 8 threads.
void lower_to_next_digit(const Index& index, int axis, std::optional<std::int64_t>& extent) {
  // Smaller steps are more often the members of a record than a tile.
  constexpr std::int64_t kSmallestTile = 4;
  for (const auto& [product, coefficient] : index.terms()) {
    const auto is_thread = [&](const Atom* atom) { return atom->is(Builtin::kThreadIdx) && atom->second == axis; };
    std::vector<const Atom*> scale = product;
    if (std::erase_if(scale, is_thread) != 1) continue;
    for (const auto& [other, larger] : index.terms()) {
      std::vector<const Atom*> other_scale = other;
      const auto digits = std::erase_if(other_scale, [](const Atom* atom) {
        return atom->op == Op::kIteration || atom->is(Builtin::kBlockIdx) || atom->is(Builtin::kThreadIdx);
      });
      const std::int64_t ratio = compute(Op::kDivide, larger, coefficient);
      if (digits == 1 && other_scale == scale && ratio >= kSmallestTile)
        extent = std::min(extent.value_or(ratio), ratio);
    }
  }
}

// Accesses whose range cannot be bounded say nothing either way.
bool fits_shared_arrays(const Analysis& analysis, const Dim3& block) {
  Ranges ranges(analysis, {.block = block}, [](const Atom&) { return std::int64_t{1} << 20; });
  return std::ranges::all_of(analysis.accesses, [&](const Access& access) {
    if (access.space != Space::kShared || access.variable->type->bytes == 0) return true;
    const double last = ranges.of(access.address, access.context).high;
    return last < static_cast<double>(access.variable->type->bytes) || last > 0x1p20;
  });
}

}  // namespace

BlockChoice infer_block(const ParsedKernel& kernel, const Analysis& analysis) {
  if (kernel.info.block) return {*kernel.info.block, "a launch site has it"};
  const unsigned axes = effects_of(kernel.function->body).thread_axes;
  BlockChoice choice{axes & 4 ? Dim3{16, 4, 4} : axes & 2 ? Dim3{16, 16} : Dim3{256}, "the kernel leaves it open"};

  unsigned open_axes = 0;
  for (int axis = 0; axis < 3; ++axis) {
    std::optional<std::int64_t> extent;
    for (const Access& access : analysis.accesses) {
      // A kernel that reads blockDim suits any block, and its steps are no tiles.
      const bool uses_size = std::ranges::any_of(access.address.terms(), [](const auto& term) {
        return std::ranges::any_of(term.first, [](const Atom* atom) { return atom->is(Builtin::kBlockDim); });
      });
      if (!uses_size) lower_to_next_digit(access.address, axis, extent);
    }
    if (extent && std::cmp_less_equal(*extent, kernel.most_threads)) {
      choice.block[axis] = static_cast<unsigned>(*extent);
      choice.reason = "the indices step by such a tile";
    } else {
      open_axes |= 1U << axis;
    }
  }

  const auto is_fixed_array = [](const Access& access) {
    return access.space == Space::kShared && access.variable->type->extent > 0;
  };
  const bool has_arrays = std::ranges::any_of(analysis.accesses, is_fixed_array);
  if (open_axes == 7 && axes == 1 &&
      (kernel.most_threads < 1024 || (has_arrays && !fits_shared_arrays(analysis, {2048})))) {
    choice = {{kernel.most_threads}, "the launch bounds and the shared arrays allow no more"};
  } else if (open_axes == 7 && axes == 3 && has_arrays && fits_shared_arrays(analysis, {32, 32}) &&
             !fits_shared_arrays(analysis, {64, 64})) {
    choice = {{32, 32}, "the shared arrays allow no more"};
  }
  const auto shrink = [&](unsigned allowed_axes) {
    int widest = -1;
    for (int axis = 2; axis >= 0; --axis)
      if ((allowed_axes >> axis & 1) && choice.block[axis] > (widest < 0 ? 1 : choice.block[widest])) widest = axis;
    if (widest >= 0) choice.block[widest] /= 2;
    return widest >= 0;
  };
  while (choice.block.volume() > 32 && !fits_shared_arrays(analysis, choice.block) && shrink(open_axes))
    choice.reason = "the shared arrays allow no more";
  while (choice.block.volume() > kernel.most_threads && (shrink(open_axes) || shrink(6) || shrink(1)))
    choice.reason += choice.reason.ends_with("limit") ? "" : ", up to the block's limit";
  return choice;
}

}  // namespace autotune::rewriter
