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
//
// The grid grows. So a block with barriers or shared memory becomes several, if each can fill that memory for itself.
// Otherwise the block grows instead.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/analysis/cooperation.h"
#include "rewriter/analysis/definitions.h"
#include "rewriter/emit/code/iteration_checks.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/idle_variables.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/threads/lanes/own_filling.h"
#include "rewriter/rewrites/threads/lanes/partial_results.h"
#include "rewriter/rewrites/threads/lanes/single_stores.h"
#include "rewriter/rewrites/threads/lanes/terms.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;

std::string struct_shuffle(Variant& variant) {
  return variant.helper("shuffle_words", [](const std::string& name) {
    return fmt::format(
        "// __shfl_sync for a struct.\n"
        "template <class @T>\n"
        "__device__ __forceinline__ T {}(unsigned @group, T @value, int @lane, int @lanes) {{\n"
        "  unsigned @words[sizeof(T) / 4];\n"
        "  memcpy(words, &value, sizeof(T));\n"
        "  for (unsigned& @word : words) word = __shfl_sync(group, word, lane, lanes);\n"
        "  memcpy(&value, words, sizeof(T));\n"
        "  return value;\n"
        "}}",
        name);
  });
}

// Nothing where the block must stay whole, and can grow.
std::optional<Filling> filling_for(const Variant& variant, const std::set<NodePtr>& loops,
                                   std::uint64_t grown_threads) {
  try {
    Filling filling = find_filling(variant);
    for (const std::set<NodePtr>* statements : {&filling.fills, &filling.sources}) {
      for (const NodePtr& statement : *statements)
        for (const NodePtr& loop : loops)
          if (contains(statement, loop)) refuse(loop->line, "the loop's work goes into shared memory");
    }
    return filling;
  } catch (const Refused& refused) {
    if (grown_threads <= variant.kernel->most_threads) return std::nullopt;
    Refusal refusal = refused.refusal();
    refusal.reason += fmt::format(", and the block cannot grow to {} threads", grown_threads);
    throw Refused(refusal);
  }
}

// Those like `sum = add_pull(sum, own, other)`, which would hide all their work behind the sum. An operator does too
// little for that to matter.
std::set<const Function*> gathering_functions(const NodePtr& loop) {
  std::set<const Function*> functions;
  const auto add_if_given = [&](const NodePtr& call, const Variable* result) {
    const auto hands_on = [&](const NodePtr& argument) {
      return argument->is(Kind::kModify) || (result && mention_of(argument, *result));
    };
    if (call->callee && !call->text.starts_with("operator") && std::ranges::any_of(call->children, hands_on) &&
        without_comments(call->callee->body->children).size() > 1)
      functions.insert(call->callee.get());
  };
  visit(loop, [&](const NodePtr& node) {
    node->is(Kind::kAssign) ? add_if_given(without_conversions(node->assigned()), root_variable(node->target()))
                            : add_if_given(node, nullptr);
  });
  return functions;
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
    refuse_traits(loop.body(), kBarrier, "ties the iterations together");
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

  NodePtr with_filling(const NodePtr& body, const Filling& filling) {
    filler_ = position_variable(variant_, "filler");
    OwnFilling own = with_own_filling(variant_, body, filling, filler_);
    shared_work_.merge(own.fills);
    return own.body;
  }

  NodePtr with_single_stores(const NodePtr& body, const SingleStores& stores) const {
    return stores.guarded(body, shared_work_, [&](const NodePtr& store) {
      // Every lane must have read what it changes, and must see what it has stored.
      return build::block(
          {meeting(), build::if_else(binary(build::value_of(lane_), "==", build::constant(0)), store), meeting()});
    });
  }

  NodePtr as_kernel(const NodePtr& body, bool grows_block) {
    const auto lanes = static_cast<unsigned>(*count_->value);
    const Dim3 original = variant_.tuned_block().value();
    const NodePtr thread = build::builtin(Builtin::kThreadIdx, 0);
    const NodePtr size = variant_.block_size(0);
    const VariablePtr logical = position_variable(variant_, "logical_x");
    const NodePtr position = build::value_of(logical);
    variant_.rule.spread.x = lanes;
    Positions positions;
    if (grows_block) {
      variant_.rule.reshaped = Dim3{original.x * lanes, original.y, original.z};
      positions[0] = {.thread = binary(thread, "/", count()), .block_size = size, .global = position};
      original_grid(variant_, 0);
    } else {
      positions[0] = {binary(position, "%", size), binary(build::builtin(Builtin::kBlockIdx, 0), "/", count()), size,
                      binary(build::builtin(Builtin::kGridDim, 0), "/", count()), position};
    }

    const Dim3 block = variant_.tuned_block().value();
    const NodePtr in_block = block.volume() == block.x || block.x % kWarpSize == 0 ? thread : flat_thread_index();
    const NodePtr bits = build::constant((std::int64_t{1} << lanes) - 1,
                                         fmt::format("{:#x}u", (std::uint64_t{1} << lanes) - 1), unsigned_type());
    const NodePtr first = binary(binary(in_block, "%", build::constant(kWarpSize)), "-", build::value_of(lane_));
    const NodePtr placed = replace_positions(body, positions, original);
    Nodes prelude{
        build::comment(fmt::format("A group of {} lanes does the work of one of the original's threads.", lanes))};
    if (mention_of(placed, *logical))
      prelude.push_back(build::declaration(logical, binary(global_position(variant_, 0), "/", count())));
    prelude.push_back(build::declaration(lane_, build::cast(int_type(), binary(thread, "%", count()))));
    prelude.push_back(
        build::declaration(group_, lanes == kWarpSize ? bits : binary(bits, "<<", build::parenthesized(first))));
    if (filler_ && mention_of(placed, *filler_)) {
      prelude.push_back(build::comment("Each block still fills its shared memory as the original's whole block does."));
      prelude.push_back(build::declaration(filler_, duplicate(thread)));
    }
    return build::with_prelude(placed, prelude);
  }

 private:
  NodePtr count() const { return duplicate(count_); }

  NodePtr meeting() const {
    return build::statement(build::call("__syncwarp", {build::value_of(group_)}, bool_type(), kWarpExchange | kFence));
  }

  NodePtr passed(const VariablePtr& term, const VariablePtr& trip) const {
    if (!term->type->is_arithmetic())
      return build::call(struct_shuffle(variant_),
                         {build::value_of(group_), build::value_of(term), build::value_of(trip), count()}, term->type,
                         kWarpExchange);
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
  VariablePtr filler_;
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
  std::set<const Function*> gathering;
  for (const Step& step : steps)
    for (const NodePtr& loop : find_loops(variant, step.arguments[0])) gathering.merge(gathering_functions(loop));
  variant.body = inline_calls(variant, variant.body, [&](const Function& each) { return gathering.contains(&each); });
  refuse_traits(variant.body, kWarpExchange | kOwnBlock, "ties the threads together");
  refuse_waiting(variant.body);
  if (const NodePtr counting = find_node_or_in_callees(variant.body, is_counting_barrier))
    refuse(counting->line, describe_trait(*counting) + " depends on which threads take part in it");
  refuse_traits(variant.body, kClock, "would differ between lanes");
  const SingleStores stores(variant);

  std::set<NodePtr> loops;
  for (const Step& step : steps)
    std::ranges::copy(find_loops(variant, step.arguments[0]), std::inserter(loops, loops.end()));
  const bool cooperates =
      find_trait(variant.body, kBarrier) || find_node_or_in_callees(variant.body, &Node::names_shared);
  const std::optional<Filling> filling =
      cooperates ? filling_for(variant, loops, block.volume() * count) : std::nullopt;
  LaneGroup lanes(variant, count);
  NodePtr body = transform_loops(variant.body, [&](const NodePtr& was, const NodePtr& now, const std::string&) {
    if (loops.erase(was) == 0) return NodePtr();
    if (was != now) refuse(was->line, "a loop inside this one is spread too");
    return lanes.shared_loop(was);
  });
  if (!loops.empty()) refuse((*loops.begin())->line, "the code to change is inside the body of a macro");
  if (filling) body = lanes.with_filling(body, *filling);
  body = lanes.with_single_stores(body, stores);
  if (filling) body = without_idle_variables(body, variant.body);
  variant.body = lanes.as_kernel(body, cooperates && !filling);
}

}  // namespace

const Rewrite kSpreadLanes{.name = "spread-lanes",
                           .usage = "spread-lanes(COUNTER@LINE,LANES)",
                           .fewest_arguments = 2,
                           .most_arguments = 2,
                           .apply_together = apply};

}  // namespace autotune::rewriter
