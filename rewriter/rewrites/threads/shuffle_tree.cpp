// specialize(block,256,1,1) shuffle-tree(half@12)
//
//   for (int half = 128; half > 0; half /= 2) {   ->   float part = sums[t];
//     if (t < half) sums[t] += sums[t + half];         for (offset = 16, 8, 4, 2, 1) part += __shfl_xor_sync(...);
//     __syncthreads();                                 if (t % 32 == 0) sums[t] = part;
//   }                                                  __syncthreads();
//                                                      if (t < 32) { the same for the warps' parts, into sums[0] }
//                                                      __syncthreads();
//
// A barrier for each round becomes three in all. See analysis/loops/shared_tree.h for what must hold.
#include "rewriter/analysis/loops/shared_tree.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/float_parts.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/idle_variables.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/normalize/numbered_loop.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {
namespace {

using build::binary;
using build::constant;
using build::value_of;

struct Part {
  SharedTree tree;
  VariablePtr variable;

  NodePtr element(const NodePtr& index) const { return build::subscript(build::name(tree.array), duplicate(index)); }
  NodePtr store(const NodePtr& index) const {
    return build::statement(build::assign(element(index), "=", value_of(variable)));
  }
};

NodePtr across_warp(Variant& variant, const std::vector<Part>& parts) {
  const VariablePtr offset = build::variable(variant.local_name("offset"), int_type());
  Nodes exchanges;
  for (const auto& [tree, variable] : parts) {
    const NodePtr other = build::call(
        "__shfl_xor_sync", {constant(0xffffffff, "0xffffffffu", unsigned_type()), value_of(variable), value_of(offset)},
        variable->type, kWarpExchange);
    exchanges.push_back(build::statement(
        build::assign(build::name(variable), "=", combined_floats(tree.operation, value_of(variable), other))));
  }
  return build::loop(build::declaration(offset, constant(kWarpSize / 2)), binary(value_of(offset), ">", constant(0)),
                     build::assign(build::name(offset), "/=", constant(2)), build::body(exchanges));
}

// Each statement that stores declares all that it changes, so that a team can leave it to its leader.
NodePtr with_shuffles(Variant& variant, const NodePtr& loop) {
  const Dim3 block = variant.tuned_block().value();
  const VariablePtr number = position_variable(variant, "thread");
  const NodePtr thread = value_of(number);
  const NodePtr is_of_warp = binary(thread, "<", constant(static_cast<std::int64_t>(block.volume()) / kWarpSize));
  std::vector<Part> own;
  std::vector<Part> warps;
  Nodes loads[2];
  Nodes stores[2];
  for (const SharedTree& tree : shared_trees(variant, loop)) {
    const TypePtr type = plain_number(*tree.array->type->element);
    const bool is_idempotent = Reduction{.operation = tree.operation}.is_idempotent();
    variant.reorders |= !is_idempotent;
    const Part& first = own.emplace_back(tree, build::variable(variant.local_name(tree.array->name + "_part"), type));
    const Part& second =
        warps.emplace_back(tree, build::variable(variant.local_name(tree.array->name + "_total"), type));
    loads[0].push_back(build::declaration(first.variable, build::load(first.element(thread))));
    stores[0].push_back(first.store(thread));
    loads[1].push_back(build::declaration(
        second.variable,
        build::conditional(duplicate(is_of_warp), build::load(second.element(binary(thread, "*", constant(kWarpSize)))),
                           is_idempotent ? value_of(first.variable) : neutral_float(tree.operation, *type))));
    stores[1].push_back(second.store(constant(0)));
  }
  const auto where_zero = [](const NodePtr& value, const Nodes& statements) {
    return build::if_else(binary(duplicate(value), "==", constant(0)), build::body(statements));
  };
  const NodePtr second_round = build::if_else(
      binary(duplicate(thread), "<", constant(kWarpSize)),
      build::block({build::sequence(loads[1]), across_warp(variant, warps), where_zero(thread, stores[1])}));
  return build::block(
      {build::comment("Each warp combines its elements with shuffles, and then the first combines the warps."),
       build::declaration(number,
                          block.volume() == block.x ? build::builtin(Builtin::kThreadIdx, 0) : flat_thread_index()),
       barrier(), build::sequence(loads[0]), across_warp(variant, own),
       where_zero(binary(thread, "%", constant(kWarpSize)), stores[0]),
       block.volume() > kWarpSize ? build::sequence({barrier(), second_round}) : build::empty(), barrier()});
}

void apply(const Step& step, Variant& variant) {
  required_block(step, variant);
  const Nodes found = find_loops(variant, step.arguments[0]);
  for (const NodePtr& loop : found) refuse_hidden_code(*variant.kernel->function, loop);
  const NodePtr before = variant.body;
  variant.body =
      without_idle_variables(with_loops_replaced(before, {found.begin(), found.end()},
                                                 [&](const NodePtr& loop) { return with_shuffles(variant, loop); }),
                             before);
}

}  // namespace

const Rewrite kShuffleTree{.name = "shuffle-tree",
                           .usage = "shuffle-tree(COUNTER@LINE)",
                           .fewest_arguments = 1,
                           .most_arguments = 1,
                           .apply = apply,
                           .may_reorder = true};

}  // namespace autotune::rewriter
