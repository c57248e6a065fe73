// registers(sum)
//
//   for (int c = 0; c < n; ++c) sum[c] += x;   ->   #pragma unroll
//                                                   for (int c = 0; c < EXTENT; ++c) if (c < n) sum[c] += x;
//   counts[bucket]++;                          ->   add_at(counts, bucket, 1);
//
// An array is in registers only if the compiler knows every subscript, also those that it gets through a pointer, a
// cast or a called function.
#include "rewriter/rewrites/storage/registers/registers.h"

#include <fmt/format.h>

#include "rewriter/analysis/extent_scope.h"
#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/model/traffic.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

// A thread has 255 registers of 4 bytes, and needs some for the rest of its work.
constexpr std::int64_t kMostBytes = 768;

// The compiler unrolls a loop with constant bounds only while it finds the result small.
NodePtr unroll_constant_loops(const ArrayScope& scope, const NodePtr& body) {
  const Analysis analysis = analyse(scope.function, body);
  Dependence used;
  for (const Access* access : accesses_to(scope.array, body, analysis))
    if (is_fixed_by_unrolling(access->address, analysis)) used |= access->address.dependence();
  for (auto number = used.loops.rbegin(); number != used.loops.rend(); ++number)
    used |= analysis.loops.at(*number).condition.dependence();

  return transform_loops(body, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) {
    return pragma != kUnroll && used.loops.contains(analysis.loop_number(*was)) ? with_pragma(kUnroll, now) : nullptr;
  });
}

// The dimensions as the user wrote them.
Nodes written_extents(const Variant& variant, const Variable& array) {
  const NodePtr original = declarator_of(variant.kernel->function->body, array);
  Nodes extents(rank(*array.type));
  for (std::size_t dimension = 0; dimension + 1 < original->children.size(); ++dimension) {
    const NodePtr& written = (*original)[dimension + 1];
    const NodePtr& extent = without_conversions(written);
    if (has_text(written) && has_text(extent) && !is_extent_hidden(variant.body, array, extent))
      extents[dimension] = extent->type->is_signed ? extent : build::cast(int_type(), extent);
  }
  return extents;
}

void apply(const Step& step, Variant& variant) {
  const NodePtr declarator = local_array_argument(step, variant);
  const Variable& array = *declarator->variable;
  const std::int64_t bytes = array.type->bytes * declarator->value.value_or(1);
  if (bytes > kMostBytes)
    refuse(array.line, fmt::format("'{}' has {} bytes, too many for a thread's registers", array.name, bytes));
  if (innermost(*array.type).is_volatile) refuse(array.line, fmt::format("'{}' is volatile", array.name));
  refuse_hidden_use(array);

  const NodePtr before = variant.body;
  follow_pointers(variant, declarator);
  if (variant.body != before) variant.body = with_zeros(variant.body, array);
  variant.body = with_constant_subscripts(
      variant, {*variant.kernel->function, array, array, written_extents(variant, array)}, variant.body);
  if (variant.body == before)
    refuse(array.line, fmt::format("every subscript of '{}' is a constant already", array.name));
  variant.freed_stack_bytes += array.type->bytes;
}

}  // namespace

NodePtr with_constant_subscripts(Variant& variant, const ArrayScope& scope, const NodePtr& body) {
  return select_elements(variant, scope, unroll_constant_loops(scope, extend_loops(scope, body)));
}

const Rewrite kRegisters{"registers", "registers(ARRAY)", 1, 1, apply};

}  // namespace autotune::rewriter
