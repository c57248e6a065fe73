// merge(x,4)
//
//   int i = blockIdx.x * blockDim.x + threadIdx.x;   ->   int i[4];
//   out[i] = 2 * in[i];                                   for (c...) i[c] = first + c;
//                                                         for (c...) out[i[c]] = 2 * in[i[c]];
//
// One real thread does the work of four neighbouring logical threads, its copies. The block keeps its shape, and the
// grid shrinks. This file maps the copies to their logical positions; merge_statements.h interleaves their work.
//
// The threads must be independent: no barrier, shared memory, warp operation, fence or waiting for each other.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/merge_helpers.h"
#include "rewriter/rewrites/merge_statements.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

constexpr int kMostCopies = 16;

bool is_position(const Node& node, int axis) {
  return node.is(Kind::kBuiltin) && node.axis == axis && node.builtin != Builtin::kBlockDim;
}

// An atomic in a loop whose result is used may be a lock, which one copy would hold while the next waits for it.
void refuse_waiting(const NodePtr& body) {
  const auto uses_atomic_result = [](const Node& node) {
    return !node.is(Kind::kExpression) &&
           std::ranges::any_of(node.children, [](const NodePtr& child) { return child->traits & kAtomic; });
  };
  const NodePtr loop = find_node_or_in_callees(body, [&](const Node& node) {
    return node.is_loop() && find_node_or_in_callees(std::make_shared<Node>(node), uses_atomic_result);
  });
  if (loop) refuse(loop->line, "this loop uses the result of an atomic, so it may wait for another thread");
}

void refuse_dependent_threads(const NodePtr& body, int axis) {
  refuse_traits(body, kBarrier | kWarpExchange | kFence | kVolatile, "ties the threads together");
  refuse_traits(body, kUnknown, "may depend on which thread runs it");
  refuse_waiting(body);
  const NodePtr shared = find_node_or_in_callees(
      body, [](const Node& node) { return node.variable && node.variable->storage == Storage::kShared; });
  if (shared)
    refuse(shared->line, fmt::format("'{}' is shared memory, and a merged block spans several", shared->text));
  visit(body, [&](const NodePtr& node) {
    if (!node->callee) return;
    const NodePtr use =
        find_node_or_in_callees(node->callee->body, [&](const Node& each) { return is_position(each, axis); });
    if (use) refuse(use->line, fmt::format("{} is read in a function that the kernel calls", use->text));
  });
}

// Conversions between integers of 32 bits and more keep a position's value.
const Node& bare(const NodePtr& expression) {
  const Node& node = *without_parens(expression);
  const bool keeps_value = node.is(Kind::kCast) && node.type->kind == Type::Kind::kInteger && node.type->bytes >= 4;
  return keeps_value ? bare(node[0]) : node;
}

// `blockIdx.x * blockDim.x + threadIdx.x`, with the operands in any order.
bool is_global_position(const Node& sum, int axis) {
  const auto is = [&](const NodePtr& operand, Builtin which) {
    return bare(operand).is(Kind::kBuiltin) && bare(operand).builtin == which && bare(operand).axis == axis;
  };
  if (!sum.is(Kind::kBinary, "+")) return false;
  const bool thread_is_first = is(sum[0], Builtin::kThreadIdx);
  const Node& product = bare(sum[thread_is_first ? 1 : 0]);
  return (thread_is_first || is(sum[1], Builtin::kThreadIdx)) && product.is(Kind::kBinary, "*") &&
         ((is(product[0], Builtin::kBlockIdx) && is(product[1], Builtin::kBlockDim)) ||
          (is(product[1], Builtin::kBlockIdx) && is(product[0], Builtin::kBlockDim)));
}

// The block's size is a multiple of the factor, so a thread's copies lie in one logical block, and are all inside
// the original grid or all outside it.
class Positions {
 public:
  Positions(Variant& variant, int axis, const Copies& copies)
      : axis_(axis),
        copies_(copies),
        first_(variable(variant, "first")),
        block_(variable(variant, std::string("block_") + "xyz"[axis])),
        thread_(variable(variant, std::string("thread_") + "xyz"[axis])),
        grid_(build::builtin(Builtin::kOriginalGrid, axis, variant.grid_parameter)) {}

  NodePtr make_logical(const NodePtr& body) const {
    const auto of_copy = [&](const VariablePtr& start) {
      return build::binary(build::value_of(start), "+", build::value_of(copies_.counter));
    };
    return transform(body, [&](const Node& was, const NodePtr& now) {
      // A macro that stands for the position has text only around its parentheses.
      const bool is_macro = was.is(Kind::kParen) && !has_text(was[0]);
      if (is_global_position(is_macro ? *without_parens(was[0]) : was, axis_) && has_text(now)) {
        const bool is_unsigned = was.type->bytes == 4 && !was.type->is_signed;
        return is_unsigned ? of_copy(first_) : build::cast(was.type, of_copy(first_));
      }
      if (!is_position(was, axis_)) return now;
      return was.builtin == Builtin::kThreadIdx  ? of_copy(thread_)
             : was.builtin == Builtin::kBlockIdx ? build::value_of(block_)
                                                 : grid_;
    });
  }

  Nodes prelude(const NodePtr& logical_body) const {
    using build::binary;
    const NodePtr block_size = build::builtin(Builtin::kBlockDim, axis_);
    const NodePtr real = binary(binary(build::builtin(Builtin::kBlockIdx, axis_), "*", block_size), "+",
                                build::builtin(Builtin::kThreadIdx, axis_));
    const NodePtr first = build::value_of(first_);
    Nodes statements{
        build::comment(fmt::format("This thread does the work of {} of the original's, from position `{}` along {}.",
                                   copies_.count, first_->name, "xyz"[axis_])),
        build::declaration(first_, binary(real, "*", build::constant(copies_.count))),
        build::if_else(binary(first, ">=", binary(grid_, "*", block_size)), build::jump(Kind::kReturn))};
    const Variables used = effects_of(logical_body).reads;
    if (used.contains(block_.get())) statements.push_back(build::declaration(block_, binary(first, "/", block_size)));
    if (used.contains(thread_.get())) statements.push_back(build::declaration(thread_, binary(first, "%", block_size)));
    return statements;
  }

 private:
  static VariablePtr variable(Variant& variant, const std::string& wish) {
    Type type = *unsigned_type();
    type.is_const = true;
    return build::variable(variant.local_name(wish), std::make_shared<Type>(type));
  }

  int axis_;
  const Copies& copies_;
  VariablePtr first_;
  VariablePtr block_;
  VariablePtr thread_;
  NodePtr grid_;
};

void apply(const Step& step, Variant& variant) {
  const std::size_t letter = step.arguments[0].size() == 1 ? std::string_view("xyz").find(step.arguments[0]) : 3;
  if (letter > 2) throw InputError(fmt::format("in '{}', the axis should be x, y or z", to_string({step})));
  const int axis = static_cast<int>(letter);
  const int factor = number_argument(step, 1, 2, kMostCopies);
  if (variant.rule.merged.volume() > 1) refuse({}, "threads are already merged along another axis");
  if (!has_text(variant.body) || !can_take_apart(variant.body) || !variant.body->is(Kind::kBlock))
    refuse({}, "a macro writes the kernel's body");
  const NodePtr body = inline_position_helpers(variant.body);
  refuse_dependent_threads(body, axis);
  refuse_hidden_code(*variant.kernel->function, variant.body);

  if (const std::optional<Dim3> block = variant.tuned_block(); block && (*block)[axis] % factor != 0)
    refuse({}, "the block's size is not a multiple of the factor");
  variant.rule.merged[axis] = factor;
  variant.grid_parameter = variant.local_name("original_grid");
  variant.is_specific = true;
  const Copies copies{build::variable(variant.local_name("c"), int_type()), factor};
  const Positions positions(variant, axis, copies);
  const NodePtr logical = positions.make_logical(body);
  variant.body =
      build::block({build::sequence(positions.prelude(logical)), merge_statements(variant, logical, copies)});
}

// Merging pays through what vectorize makes of it, so that rewrite proposes the two together.
void propose(Survey& /*survey*/) {}

}  // namespace

const Rewrite kMerge{"merge", "merge(AXIS,THREADS)", 2, 2, propose, apply};

}  // namespace autotune::rewriter
