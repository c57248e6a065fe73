// merge(x,4), merge(block.y,8), merge(thread.y,8) or merge(thread.x,4,adjacent)
//
//   int i = blockIdx.x * blockDim.x + threadIdx.x;   ->   int i[4];
//   out[i] = 2 * in[i];                                   for (c...) i[c] = first + c;
//                                                         for (c...) out[i[c]] = 2 * in[i[c]];
//
// One real thread does the work of several logical threads, its copies: of its neighbours in the grid, of the same
// thread in neighbouring blocks, or of threads of its own block. A recipe's merge steps apply together, each along one
// axis of the copies. This file maps the copies to their logical positions; statements.h interleaves their work.
//
// Neighbours in the grid must be independent. The others may use barriers and shared memory, and warp operations as
// long as each warp stays whole. No thread may wait for another in a loop.
#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/threads/merge/statements.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

using build::binary;
using Sort = CopyAxis::Sort;

constexpr int kMostAlongAxis = 64;
constexpr int kMostCopies = 256;

CopyAxis read_step(const Step& step) {
  const std::string& target = step.arguments[0];
  const Sort sort = target.starts_with("block.")    ? Sort::kBlocks
                    : target.starts_with("thread.") ? Sort::kThreads
                                                    : Sort::kNeighbours;
  const bool has_order = step.arguments.size() == 3;
  if (has_order && (sort != Sort::kThreads || step.arguments[2] != "adjacent")) reject_form(step, kMerge.usage);
  return {.sort = sort,
          .axis = axis_argument(step, sort == Sort::kNeighbours ? target : target.substr(target.find('.') + 1)),
          .count = number_argument(step, 1, 2, kMostAlongAxis),
          .is_adjacent = sort != Sort::kThreads || has_order};
}

bool shares_axis(const Copies& copies, const CopyAxis& one) {
  return std::ranges::count(copies, one.axis, &CopyAxis::axis) > 1;
}

Copies read_steps(const Recipe& steps, Variant& variant) {
  Copies copies;
  for (const Step& step : steps) copies.push_back(read_step(step));
  std::ranges::sort(copies, {}, [](const CopyAxis& each) { return std::tuple(each.sort, -each.axis); });
  int total = 1;
  for (CopyAxis& each : copies) {
    if (each.sort == Sort::kNeighbours && shares_axis(copies, each))
      throw InputError("neighbours in the grid cannot be merged along the same axis as blocks or a block's threads");
    if (each.sort == Sort::kThreads && !variant.rule.block)
      throw InputError("merging a block's threads needs the step specialize(block,X,Y,Z)");
    total *= each.count;
    if (total > kMostCopies) throw InputError(fmt::format("a thread takes at most {} copies", kMostCopies));
    const std::string letter(1, "xyz"[each.axis]);
    const std::string sort = each.sort == Sort::kBlocks ? "blocks" : "threads";
    const std::string prefix = shares_axis(copies, each) ? sort.substr(0, 1) : "";
    const std::string only = variant.kernel->names_in_kernel.contains("c") ? "copy" : "c";
    each.counter = build::variable(variant.local_name(copies.size() == 1 ? only : "c" + prefix + letter), int_type());
    each.factor = variant.constant(fmt::format("{}_{}", sort, letter), each.count, int_type());
  }
  return copies;
}

void refuse_unfit(const Variant& variant, const NodePtr& body, const CopyAxis& copy) {
  const std::optional<Dim3> block = variant.tuned_block();
  if (copy.sort != Sort::kBlocks && block && (*block)[copy.axis] % copy.count != 0)
    refuse({}, fmt::format("the block's size along {} is no multiple of {}", "xyz"[copy.axis], copy.count));
  if (copy.sort == Sort::kNeighbours) refuse_dependent_threads(body, "a merged block spans several");
  if (copy.sort != Sort::kThreads || !block) return;
  refuse_traits(body, kOwnBlock, "relies on the block's threads being the original's");
  const bool keeps_warps =
      copy.axis > 0 ? block->x % kWarpSize == 0 : !copy.is_adjacent && block->x / copy.count % kWarpSize == 0;
  if (!keeps_warps) refuse_traits(body, kNeedsWholeWarp, "relies on which threads share a warp");
}

std::string describe(const Copies& copies) {
  std::vector<std::string> parts;
  for (const CopyAxis& each : copies) {
    const char* what = each.sort == Sort::kBlocks ? "neighbouring blocks" : each.is_adjacent ? "neighbours" : "threads";
    parts.push_back(fmt::format("{} {} along {}", each.count, what, "xyz"[each.axis]));
  }
  return fmt::format("This thread does the original's work for {}.", fmt::join(parts, " and "));
}

class Placement {
 public:
  Placement(Variant& variant, Copies& copies) : variant_(variant), block_(variant.tuned_block()) {
    for (const CopyAxis& copy : copies) {
      Position& position = positions_.at(copy.axis) ? *positions_.at(copy.axis) : positions_.at(copy.axis).emplace();
      if (copy.sort == Sort::kThreads) position.block_size = variant.block_size(copy.axis);
      if (copy.sort != Sort::kThreads) position.grid_size = logical_grid(variant, copy.axis);
    }
    for (CopyAxis& copy : copies) place(copy, *positions_.at(copy.axis));
  }

  NodePtr make_logical(const NodePtr& body) const { return replace_positions(body, positions_, block_); }

  Nodes prelude(const NodePtr& merged_body) const {
    Nodes statements = prelude_;
    const Variables used = effects_of(merged_body).reads;
    for (const NodePtr& declaration : if_used_)
      if (used.contains((*declaration)[0]->variable.get())) statements.push_back(declaration);
    return statements;
  }

 private:
  void place(CopyAxis& copy, Position& position) {
    const int axis = copy.axis;
    const NodePtr counter = build::value_of(copy.counter);
    const auto run_from = [&](Builtin real) {
      return binary(binary(build::builtin(real, axis), "*", copy.factor), "+", counter);
    };
    if (copy.sort == Sort::kNeighbours) return place_neighbours(copy, position);
    if (copy.sort == Sort::kBlocks) {
      variant_.rule.merged_blocks[axis] = copy.count;
      position.block = run_from(Builtin::kBlockIdx);
      const VariablePtr left = position_variable(variant_, std::string("blocks_left_") + "xyz"[axis], int_type());
      const NodePtr passed = binary(build::builtin(Builtin::kBlockIdx, axis), "*", copy.factor);
      if_used_.push_back(build::declaration(left, binary(position.grid_size, "-", passed)));
      copy.is_live = binary(counter, "<", build::value_of(left));
      return;
    }
    variant_.rule.merged_threads[axis] = copy.count;
    const NodePtr size = variant_.block_size(axis);
    const NodePtr strided = size->value == 1
                                ? build::cast(unsigned_type(), counter)
                                : binary(build::builtin(Builtin::kThreadIdx, axis), "+", binary(counter, "*", size));
    position.thread = copy.is_adjacent ? run_from(Builtin::kThreadIdx) : strided;
  }

  // The block's size is a multiple of the factor, so a thread's copies lie in one logical block, and are all inside
  // the original grid or all outside it.
  void place_neighbours(const CopyAxis& copy, Position& position) {
    const std::string letter(1, "xyz"[copy.axis]);
    const VariablePtr first = position_variable(variant_, "first_" + letter);
    const VariablePtr block = position_variable(variant_, "block_" + letter);
    const VariablePtr thread = position_variable(variant_, "thread_" + letter);
    const NodePtr size = variant_.block_size(copy.axis);
    const NodePtr start = build::value_of(first);
    variant_.rule.merged[copy.axis] = copy.count;
    position.thread = binary(build::value_of(thread), "+", build::value_of(copy.counter));
    position.block = build::value_of(block);
    position.global = binary(start, "+", build::value_of(copy.counter));
    prelude_.push_back(build::declaration(first, binary(global_position(variant_, copy.axis), "*", copy.factor)));
    prelude_.push_back(
        build::if_else(binary(start, ">=", binary(position.grid_size, "*", size)), build::jump(Kind::kReturn)));
    if_used_.push_back(build::declaration(block, binary(start, "/", size)));
    if_used_.push_back(build::declaration(thread, binary(start, "%", size)));
  }

  Variant& variant_;
  std::optional<Dim3> block_;
  Positions positions_;
  Nodes prelude_;
  Nodes if_used_;
};

// Written out, such a function can make all the copies' loads before their stores.
bool only_moves_data(const Function& function) {
  const Nodes statements = without_comments(statements_of(function.body));
  if (statements.size() != 1 || !statements[0]->is(Kind::kExpression)) return false;
  const NodePtr& store = (*statements[0])[0];
  return store->is(Kind::kAssign, "=") && !root_variable(store->target()) &&
         without_conversions(store->assigned())->is(Kind::kLoad) && effects_of(store->assigned()).reads_memory &&
         effects_of(store).traits == 0;
}

// The axes along which the kernel chooses by its place in the block alone, as in `if (threadIdx.x < stride)`.
unsigned axes_with_own_branches(const Analysis& analysis) {
  unsigned axes = 0;
  const auto add = [&](const Index& condition) {
    if (const unsigned own = condition.dependence().axes; (own & ~Dependence::kThreads) == 0) axes |= own;
  };
  for (const auto& [number, branch] : analysis.branches) add(branch.value);
  for (const auto& [number, loop] : analysis.loops) add(loop.condition);
  return axes;
}

// Only if it knows how small the tuned block is can the compiler settle those branches for each copy.
NodePtr block_size_hint(Variant& variant, const Copies& copies, unsigned axes) {
  Nodes bounds;
  for (const CopyAxis& copy : copies) {
    if (copy.sort == Sort::kThreads && (axes & Dependence::thread(copy.axis)) &&
        (*variant.tuned_block())[copy.axis] > 1)
      bounds.push_back(binary(build::builtin(Builtin::kThreadIdx, copy.axis), "<", variant.block_size(copy.axis)));
  }
  if (bounds.empty()) return build::empty();
  return build::statement(build::call("__builtin_assume", {build::conjunction(bounds)}, bool_type()));
}

void apply(const Recipe& steps, Variant& variant) {
  const unsigned branching_axes = axes_with_own_branches(facts_of(variant));
  const NodePtr body = inline_calls(variant, body_with_positions(variant), only_moves_data);
  Copies copies = read_steps(steps, variant);
  for (const CopyAxis& copy : copies) refuse_unfit(variant, body, copy);
  refuse_waiting_beyond_warps(variant, body);
  refuse_counting_barriers(body);

  const Placement placement(variant, copies);
  const NodePtr logical = placement.make_logical(body);
  const NodePtr merged = merge_statements(variant, body, logical, copies);
  variant.body = build::block({build::comment(describe(copies)), block_size_hint(variant, copies, branching_axes),
                               build::sequence(placement.prelude(merged)), merged});
  if (spare_shared_bytes(variant) < 0)
    refuse({}, "the merged blocks' arrays would pass the 48 KiB of static shared memory");
}

// A flat array's layout is a function of its offsets, which merged blocks then each apply to their own copy.
Recipe earlier_layouts(const Recipe& steps, const Recipe& layouts, Variant& variant) {
  if (std::ranges::none_of(steps, [](const Step& step) { return read_step(step).sort == Sort::kBlocks; })) return {};
  Recipe of_flat_arrays;
  std::ranges::copy_if(layouts, std::back_inserter(of_flat_arrays), [&](const Step& step) {
    return std::ranges::any_of(shared_arrays(variant.body), [&](const VariablePtr& array) {
      return rank(*array->type) == 1 && array_name(variant, *array) == step.arguments[0];
    });
  });
  // A layout would copy the functions that the merge must write out.
  if (!of_flat_arrays.empty()) variant.body = with_thread_functions_inlined(variant);
  return of_flat_arrays;
}

}  // namespace

const Rewrite kMerge{.name = "merge",
                     .usage =
                         "merge(AXIS,THREADS), merge(block.AXIS,BLOCKS), merge(thread.AXIS,THREADS) or "
                         "merge(thread.AXIS,THREADS,adjacent)",
                     .fewest_arguments = 2,
                     .most_arguments = 3,
                     .apply_together = apply,
                     .earlier_layouts = earlier_layouts};

}  // namespace autotune::rewriter
