// specialize(block,256,1,1) spread-lanes(k@12,4)
//
//   for (int k = 0; k < n; ++k)   ->   for (; trips >= 4; trips -= 4, k += 4) {
//     sum += expf(x[k]);                 term = expf(x[k + lane]);
//   out[i] = sum;                        for (int trip = 0; trip < 4; ++trip) sum += __shfl_sync(group, term, trip, 4);
//                                      }
//                                      for (; k < n; ++k) sum += expf(x[k]);
//                                      if (lane == 0) out[i] = sum;
//
// Some neighbouring lanes stand for one thread of the original. They share the work of the named loops that needs no
// earlier iteration, and then each does the rest in the original's order, so a sum keeps its bits. Of an integer
// sum, minimum or maximum, each gathers a part. Everywhere else they all compute the same, and only the first stores.
// The original's threads must be independent.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/analysis/cooperation.h"
#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/facts.h"
#include "rewriter/emit/code/iteration_checks.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/threads/lanes/partial_results.h"
#include "rewriter/rewrites/threads/lanes/terms.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;

bool is_private(const NodePtr& object) {
  const Variable* root = root_variable(object);
  return root && root->storage == Storage::kPrivate;
}

// Whether the node itself has an effect that only one lane may have.
bool leaves_thread(const Node& node) {
  return (node.is_write() && !is_private(node.target())) || (node.traits & (kAtomic | kOutput));
}

// Each store must show in the kernel's text whether it is to the thread's own variables.
void refuse_hidden_stores(const Variant& variant) {
  const auto is_own_address = [](const NodePtr& argument) {
    const Node& bare = *without_conversions(argument);
    return !argument->type->is_pointer() || (bare.is(Kind::kAddress) && is_private(bare.target()));
  };
  const NodePtr call = find_node(variant.body, [&](const Node& node) {
    if (node.callee)
      return !node.only_computes &&
             (effects_of(node.callee->body).writes_memory || find_trait(node.callee->body, kOutput));
    return (node.traits & kWritesArguments) && !std::ranges::all_of(node.children, is_own_address);
  });
  if (call) refuse(call->line, describe_trait(*call) + " may store, which only one lane must");
  for (const Access& access : facts_of(variant).accesses) {
    const bool is_through_pointer = access.is_direct && !is_private(access.object);
    if (access.writes && (access.space == Space::kUnknown ||
                          (access.space == Space::kLocal && (is_through_pointer || access.is_atomic))))
      refuse(access.line, "this store may be to one of the thread's own variables");
  }
}

class LaneGroup {
 public:
  LaneGroup(Variant& variant, int count)
      : variant_(variant),
        count_(variant.constant("lanes", count, int_type())),
        lane_(position_variable(variant, "lane", int_type())),
        group_(position_variable(variant, "group")) {}

  NodePtr shared_loop(const NodePtr& node) {
    const NumberedLoop loop(variant_, node, "trip");
    refuse_traits(loop.body(), kAtomic | kOutput, "must keep its order");
    const VariablePtr trips = build::variable(variant_.local_name("trips"), int_type());
    IterationChecks checks(variant_, loop, trips);
    checks.require_independent_iterations();
    const SplitIteration parts =
        split_iteration(variant_, loop, [&](const VariablePtr& term) { return passed(term, loop.trip()); });

    const VariablePtr own_trip = build::variable(loop.trip()->name, int_type());
    const PartialResults partial(variant_, parts.reductions);
    const NodePtr free = partial.with_parts(build::sequence(parts.free));
    const NodePtr own = build::block({build::declaration(own_trip, build::value_of(lane_)),
                                      substitute(free, loop.trip().get(), build::value_of(own_trip))});
    if (!mention_of(free, *loop.trip())) refuse(node->line, "all the loop's work depends on earlier iterations");
    shared_work_.insert(own.get());
    const NodePtr in_order =
        parts.ordered.empty()
            ? build::empty()
            : with_pragma(kUnroll, build::counting_loop(loop.trip(), count(), build::body(parts.ordered)));
    const NodePtr has_batch = binary(build::value_of(trips), ">=", count());
    NodePtr batches = build::at(
        node->line, build::loop(build::empty(), has_batch, build::assign(build::name(trips), "-=", count()),
                                build::block({build::sequence(parts.terms), own, in_order, loop.advance(count())})));
    if (effects_of(own).writes_memory) batches = build::sequence({meeting(), batches, meeting()});
    batches = build::sequence({partial.start(), batches, partial.end(build::value_of(group_), count())});
    if (Nodes conditions = checks.conditions(); !conditions.empty()) {
      conditions.insert(conditions.begin(), duplicate(has_batch));
      batches = build::if_else(build::conjunction(conditions), build::block({batches}));
    }
    return build::block({loop.start(), build::declaration(trips, loop.trip_count(variant_)), batches, loop.rest()});
  }

  // Every lane must have read what a store changes, and must see what it has stored.
  NodePtr with_single_stores(const NodePtr& node) const {
    const NodePtr store = shared_work_.contains(node.get()) ? nullptr : find_node(node, leaves_thread);
    if (!store) return node;
    const bool writes_own = find_node(node, [](const Node& each) {
                              return (each.is_write() && is_private(each.target())) || (each.traits & kWritesArguments);
                            }) != nullptr;
    if (!node->is_statement() || (node->is(Kind::kExpression) && writes_own))
      refuse(store->line, "this store is a part of an expression that every lane needs");
    if (node->is(Kind::kExpression))
      return build::block(
          {meeting(), build::if_else(binary(build::value_of(lane_), "==", build::constant(0)), node), meeting()});
    Nodes children;
    for (const NodePtr& child : node->children) children.push_back(with_single_stores(child));
    if (node->is(Kind::kFor) && children.front() != node->start()) refuse(store->line, "a loop's header stores");
    return with_children(node, children);
  }

  NodePtr as_kernel(const NodePtr& body, const Dim3& block) {
    const auto lanes = static_cast<unsigned>(*count_->value);
    const NodePtr thread = build::builtin(Builtin::kThreadIdx, 0);
    const NodePtr size = variant_.block_size(0);
    const VariablePtr logical = position_variable(variant_, "logical_x");
    const NodePtr position = build::value_of(logical);
    Positions positions;
    positions[0] = {binary(position, "%", size), binary(position, "/", size), size,
                    binary(build::builtin(Builtin::kGridDim, 0), "/", count()), position};

    const NodePtr in_block = block.volume() == block.x || block.x % kWarpSize == 0 ? thread : flat_thread_index();
    const NodePtr bits = build::constant((std::int64_t{1} << lanes) - 1,
                                         fmt::format("{:#x}u", (std::uint64_t{1} << lanes) - 1), unsigned_type());
    const NodePtr first = binary(binary(in_block, "%", build::constant(kWarpSize)), "-", build::value_of(lane_));
    return build::with_prelude(
        replace_positions(body, positions, block),
        {build::comment(fmt::format("A group of {} lanes does the work of one of the original's threads.", lanes)),
         build::declaration(logical, binary(global_position(variant_, 0), "/", count())),
         build::declaration(lane_, build::cast(int_type(), binary(thread, "%", count()))),
         build::declaration(group_, lanes == kWarpSize ? bits : binary(bits, "<<", build::parenthesized(first)))});
  }

 private:
  NodePtr count() const { return duplicate(count_); }

  NodePtr meeting() const {
    return build::statement(build::call("__syncwarp", {build::value_of(group_)}, bool_type(), kWarpExchange | kFence));
  }

  NodePtr passed(const VariablePtr& term, const VariablePtr& trip) const {
    const bool is_narrow = term->type->bytes < int_type()->bytes;
    const NodePtr value = is_narrow ? build::cast(int_type(), build::value_of(term)) : build::value_of(term);
    const NodePtr call = build::call("__shfl_sync", {build::value_of(group_), value, build::value_of(trip), count()},
                                     value->type, kWarpExchange);
    return is_narrow ? build::cast(term->type, call) : call;
  }

  Variant& variant_;
  NodePtr count_;
  VariablePtr lane_;
  VariablePtr group_;  // its mask
  std::set<const Node*> shared_work_;
};

void apply(const Recipe& steps, Variant& variant) {
  const int count = number_argument(steps[0], 1, 2, kWarpSize);
  const Dim3 block = required_block(steps[0], variant);
  if (!std::has_single_bit(static_cast<unsigned>(count)) ||
      std::ranges::any_of(steps, [&](const Step& step) { return step.arguments[1] != steps[0].arguments[1]; }))
    throw InputError("the steps of spread-lanes must all have one number of lanes, which is a power of two");
  if (block.x % count != 0) refuse({}, fmt::format("the block's size along x is no multiple of {}", count));
  if (variant.rule.spread.volume() > 1) refuse({}, "a loop is spread over blocks already");

  variant.body = inline_calls(variant, body_with_positions(variant),
                              [](const Function& function) { return effects_of(function.body).writes_memory; });
  for (const Step& step : steps) find_loops(variant, step.arguments[0]);
  refuse_dependent_threads(variant.body, "belongs to the threads of one block");
  refuse_traits(variant.body, kClock, "would differ between lanes");
  refuse_hidden_stores(variant);

  std::set<NodePtr> loops;
  for (const Step& step : steps)
    std::ranges::copy(find_loops(variant, step.arguments[0]), std::inserter(loops, loops.end()));
  LaneGroup lanes(variant, count);
  const NodePtr body = transform_loops(variant.body, [&](const NodePtr& was, const NodePtr& now, const std::string&) {
    if (loops.erase(was) == 0) return NodePtr();
    if (was != now) refuse(was->line, "a loop inside this one is spread too");
    return lanes.shared_loop(was);
  });
  if (!loops.empty()) refuse((*loops.begin())->line, "the code to change is inside the body of a macro");
  variant.body = lanes.as_kernel(lanes.with_single_stores(body), block);
  variant.rule.spread.x = count;
}

}  // namespace

const Rewrite kSpreadLanes{.name = "spread-lanes",
                           .usage = "spread-lanes(COUNTER@LINE,LANES)",
                           .fewest_arguments = 2,
                           .most_arguments = 2,
                           .apply_together = apply};

}  // namespace autotune::rewriter
