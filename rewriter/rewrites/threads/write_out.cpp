// specialize(block,256,1,1) write-out(sums)
//
//   int all = Reduce(storage).Sum(n);   ->   __shared__ unsigned warp_sums[8];
//                                            unsigned block_sum = reduce_over_warp(unsigned(n));
//                                            if (tx % 32 == 0) warp_sums[tx / 32] = block_sum;
//                                            __syncthreads();
//                                            if (tx == 0) for (warp...) block_sum += warp_sums[warp + 1];
//                                            int all = int(block_sum);
//
// CUB needs the block's real threads. Written out, a sum lets them be merged, and the block be folded. Integers add up
// to the same in any order, and CUB defines the result only in the block's first thread.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/hardware.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using build::binary;
using build::value_of;

std::string warp_sum_function(Variant& variant, const Type& type) {
  return variant.helper(type.bytes == 4 ? "reduce_over_warp" : "add_over_warp", [&](const std::string& name) {
    std::string body =
        "  for (int @offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffffu, value, offset);\n"
        "  return value;\n";
    if (type.bytes == 4) {
      body =
          "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800\n  return __reduce_add_sync(0xffffffffu, "
          "value);\n#else\n" +
          body + "#endif\n";
    }
    return fmt::format(
        "// The sum over the 32 lanes of a warp, in each of them.\n__device__ __forceinline__ {0} {1}({0} @value) "
        "{{\n{2}}}",
        type.name, name, body);
  });
}

NodePtr thread_in_block(const Dim3& block) {
  NodePtr index;
  for (int axis = 2; axis >= 0; --axis) {
    if (block[axis] == 1) continue;
    const NodePtr own = build::builtin(Builtin::kThreadIdx, axis);
    index = index ? binary(binary(index, "*", build::constant(block[axis])), "+", own) : own;
  }
  return index;
}

// The sum that the statement starts with, if all else in it may as well come later.
NodePtr leading_sum(const NodePtr& statement) {
  NodePtr value;
  if (statement->is(Kind::kDeclaration) && statement->children.size() == 1 && !(*statement)[0]->declares_static())
    value = (*statement)[0]->initial_value();
  if (statement->is(Kind::kExpression) && (*statement)[0]->is(Kind::kAssign) &&
      effects_of((*statement)[0]->target()).is_pure() && !effects_of((*statement)[0]->target()).reads_memory)
    value = (*statement)[0]->assigned();
  return value && has_text(statement) && is_block_sum(*without_conversions(value)) ? without_conversions(value)
                                                                                   : nullptr;
}

// The collective's object is a variable, or is made on the spot from one. Storage that changes between calls would
// spare the barrier between them, which one array of sums needs.
void refuse_computed_object(const NodePtr& object) {
  const auto computes = [](const Node& node) {
    return node.is_write() || node.callee || (node.traits != 0 && !(node.traits & kOwnBlock)) || is_block_sum(node) ||
           node.is(Kind::kSubscript) || node.is(Kind::kDereference) || node.is(Kind::kConditional);
  };
  if (find_node(object, computes)) refuse(object->line, "the collective's storage is not one plain variable");
}

NodePtr written_out(Variant& variant, const NodePtr& statement, const NodePtr& call, const Dim3& block) {
  if (std::cmp_not_equal(*call->value, block.volume()) || block.volume() % kWarpSize != 0)
    refuse(call->line, "the sum is not over a block of this size, or that is not of whole warps");
  const NodePtr& term = call->children.back();
  refuse_computed_object(call->children.front());
  if (!has_text(term) || !effects_of(term).is_pure()) refuse(call->line, "the sum's argument cannot be moved");

  const TypePtr type = assignable(call->type);
  if (!type->has_standard_name) refuse(call->line, "the sum's type has no name here");
  const TypePtr bits = plain_integer(call->type->bytes, false);
  const auto warps = static_cast<std::int64_t>(block.volume() / kWarpSize);
  auto parts = std::make_shared<Variable>(*build::variable(variant.local_name("warp_sums"), array_of(bits, warps)));
  parts->storage = Storage::kShared;
  parts->line = call->line;
  const VariablePtr sum = build::variable(variant.local_name("block_sum"), bits);
  const VariablePtr warp = build::variable(variant.local_name("warp"), int_type());
  const auto thread = [&](const char* op, std::int64_t number) {
    return binary(thread_in_block(block), op, build::constant(number));
  };
  const NodePtr own = build::cast(bits, build::converted(term, type));
  const NodePtr keep = build::assign(build::subscript(build::name(parts), thread("/", kWarpSize)), "=", value_of(sum));
  const NodePtr add = build::assign(
      build::name(sum), "+=", build::load(build::subscript(build::name(parts), build::plus(value_of(warp), 1))));
  Nodes statements{build::declaration(sum, build::call(warp_sum_function(variant, *bits), {own}, bits, kWarpExchange))};
  if (warps > 1) {
    statements.insert(statements.begin(), build::shared_declaration(parts));
    statements.push_back(
        build::if_else(binary(thread("%", kWarpSize), "==", build::constant(0)), build::statement(keep)));
  }
  statements.push_back(barrier());
  if (warps > 1) {
    statements.push_back(build::if_else(
        thread("==", 0),
        build::at(call->line, build::counting_loop(warp, build::constant(warps - 1), build::statement(add)))));
  }
  statements.push_back(with_replaced(statement, call, build::cast(type, value_of(sum))));
  return build::sequence(statements);
}

// The collective's objects and their storage, once nothing else names them.
NodePtr without_unused(const NodePtr& body, const NodePtr& original) {
  const auto is_unused = [&](const NodePtr& declarator) {
    const Variable& variable = *declarator->variable;
    const NodePtr& value = declarator->initial_value();
    const bool is_collective = (without_conversions(value)->traits & kOwnBlock) && !variable.type->is_arithmetic();
    const auto uses_it = [&](const Node& node) { return node.is(Kind::kVariable) && node.variable.get() == &variable; };
    if (find_node_or_in_callees(body, uses_it) || !find_node(original, uses_it) || variable.hidden_use) return false;
    if (is_collective) refuse_computed_object(value);
    return is_collective || variable.storage == Storage::kShared;
  };
  const NodePtr result = transform(body, [&](const Node& was, const NodePtr& now) {
    const bool goes = was.is(Kind::kDeclaration) && was.text.empty() && std::ranges::all_of(now->children, is_unused);
    return goes ? build::empty() : now;
  });
  return result == body ? body : without_unused(result, original);
}

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "sums") reject_form(step, kWriteOut.usage);
  const Dim3 block = required_block(step, variant);
  const NodePtr original = body_with_positions(variant);
  if (!find_node_or_in_callees(original, is_block_sum))
    refuse({}, "the kernel has no sum of integers by cub::BlockReduce");
  const NodePtr body = transform(original, [&](const Node& was, const NodePtr& now) {
    // A jump to a label may not pass a declaration.
    const auto is_label = [](const NodePtr& each) { return each->is(Kind::kCase); };
    if (!was.has_statement_list() || std::ranges::any_of(was.children, is_label)) return now;
    Nodes statements = now->children;
    for (NodePtr& statement : statements)
      if (const NodePtr call = leading_sum(statement)) statement = written_out(variant, statement, call, block);
    return with_children(now, statements);
  });
  variant.body = without_unused(body, original);
  refuse_traits(variant.body, kOwnBlock, "cannot be written out");
}

}  // namespace

const Rewrite kWriteOut{"write-out", "write-out(sums)", 1, 1, apply, false};

}  // namespace autotune::rewriter
