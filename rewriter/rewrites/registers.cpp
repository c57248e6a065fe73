// registers(sum)
//
//   for (int c = 0; c < n; ++c) sum[c] += x;   ->   #pragma unroll
//                                                   for (int c = 0; c < EXTENT; ++c) if (c < n) sum[c] += x;
//   counts[bucket]++;                          ->   add_at(counts, bucket, 1);
//
// An array is in registers only if the compiler knows every subscript, also those that it gets through a pointer, a
// cast or a called function.
#include "rewriter/rewrites/registers.h"

#include <fmt/format.h>

#include "rewriter/analysis/array_uses.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/extent.h"
#include "rewriter/rewrites/loops.h"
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

// `a[0][k]` for every element is undefined, yet it works until the array is in registers. With no real launch the
// model guesses at the parameters, so only a subscript that needs none is evidence.
const Access* find_flat_walk(const Survey& survey, const Variable& array) {
  const Access* stray = rank(*array.type) > 1
                            ? find_stray_subscript(survey.analysis(), survey.launch(), array, survey.variant().rule)
                            : nullptr;
  if (!stray || !survey.launch().arguments.empty()) return stray;
  return is_fixed_by_unrolling(stray->address, survey.analysis()) ? stray : nullptr;
}

void propose(Survey& survey) {
  for (const NodePtr& declarator : local_array_declarators(survey.variant().kernel->function->body)) {
    const Variable& array = *declarator->variable;
    bool is_dynamic = false;
    bool needs_unrolling = false;
    for (const Access* access : accesses_to(array, survey.variant().body, survey.analysis())) {
      is_dynamic |= !is_fixed_by_unrolling(access->address, survey.analysis());
      needs_unrolling |= !access->address.dependence().loops.empty();
    }
    // Short loops are unrolled without being asked.
    constexpr std::int64_t kSurelyUnrolled = 16;
    const std::int64_t elements = array.type->bytes / std::max<std::int64_t>(1, innermost(*array.type).bytes);
    if (!is_dynamic && !(needs_unrolling && elements > kSurelyUnrolled)) continue;
    if (const Access* stray = find_flat_walk(survey, array)) {
      survey.report_refusal(stray->line, fmt::format("a subscript of '{}' runs on into the next row", array.name));
      continue;
    }
    survey.propose({{"registers", {array_name(survey.variant(), array)}}},
                   fmt::format("'{}' {} in local memory", array.name, is_dynamic ? "is" : "may be"));
  }
}

}  // namespace

NodePtr with_constant_subscripts(Variant& variant, const ArrayScope& scope, const NodePtr& body) {
  return select_elements(variant, scope, unroll_constant_loops(scope, extend_loops(scope, body)));
}

const Rewrite kRegisters{"registers", "registers(ARRAY)", 1, 1, propose, apply};

}  // namespace autotune::rewriter
