// specialize(block,16,16,1), specialize(shared,1024) or specialize(radius,3)
//
//   for (int d = -radius; d <= radius; ++d)   ->   constexpr int fixed_radius = 3;
//                                                  #pragma unroll
//                                                  for (int d = -fixed_radius; d <= fixed_radius; ++d)
//
// The tuned kernel takes the block's shape, the size of dynamic shared memory or an integer argument as a constant. The
// host function checks it, and runs the original for any other launch.
#include "rewriter/rewrites/launch/specialize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <ranges>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/launch_values.h"
#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

constexpr std::int64_t kMostUnrolledBodies = 256;

// Takes the new body, and asks the compiler to unroll the short loops whose length has just become known.
void adopt(Variant& variant, const NodePtr& body) {
  const Analysis& before = facts_of(variant);
  const Analysis& after = facts_of(variant, body);
  std::map<int, std::int64_t> bodies;  // that unrolling a loop and its inner loops gives
  for (const auto& [number, loop] : std::views::reverse(after.loops)) {
    bodies[number] = std::max<std::int64_t>(bodies[number], 1) *
                     constant_trips(loop, kMostUnrolledTrips).value_or(kMostUnrolledBodies + 1);
    for (const Control& outer : loop.context)
      if (outer.loop >= 0)
        bodies[outer.loop] = std::min(std::max(bodies[outer.loop], bodies[number]), kMostUnrolledBodies + 1);
  }
  variant.body = transform_loops(body, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) {
    const int number = after.loop_number(*was);
    const bool is_new = before.loops.contains(number) && !constant_trips(before.loops.at(number), kMostUnrolledTrips);
    return is_new && pragma.empty() && bodies[number] <= kMostUnrolledBodies ? with_pragma(kUnroll, now) : nullptr;
  });
}

void specialize_block(const Step& step, Variant& variant) {
  const Dim3 block = block_argument(step, 1);
  variant.rule.block = block;
  adopt(variant, transform(variant.body, [&](const Node& was, const NodePtr& now) {
          if (!was.is(Kind::kBuiltin) || was.builtin != Builtin::kBlockDim) return now;
          variant.is_hampered |= !has_text(now);
          return has_text(now) ? variant.block_size(was.axis) : now;
        }));
}

void specialize_shared(const Step& step, Variant& variant) {
  const int bytes = number_argument(step, 1, 1, kStaticSharedLimit);
  std::vector<VariablePtr> arrays = shared_arrays(variant.body);
  std::erase_if(arrays, [](const VariablePtr& array) { return array->type->extent != 0; });
  if (arrays.size() != 1) refuse({}, "the kernel does not have exactly one array of dynamic shared memory");
  const VariablePtr array = arrays[0];
  refuse_hidden_use(*array);
  refuse_traits(variant.body, kUnknown, "may use dynamic shared memory");

  const NodePtr declaration = find_node(
      variant.body, [&](const Node& node) { return node.is(Kind::kDeclaration) && node[0]->variable == array; });

  if (!declaration || declaration->children.size() != 1 || mention_in_callees(variant.body, *array))
    refuse(array->line, fmt::format("'{}' is not the kernel's own, or shares its declaration", array->name));

  const TypePtr element = array->type->element;
  const std::int64_t extent = (bytes + element->bytes - 1) / element->bytes;
  const std::string size = fmt::format("({0} + sizeof({1}) - 1) / sizeof({1})", bytes, declare(*element));
  const std::string whole = fmt::format("{} / sizeof({})", bytes, declare(*element));
  auto fixed = std::make_shared<Variable>(*array);
  fixed->type = array_of(element, extent, bytes % element->bytes == 0 ? whole : size);
  fixed->alignment =
      std::to_string(std::max(kWidestAccess, array->alignment.empty() ? 0 : std::stoi(array->alignment)));
  variant.rule.shared_bytes = bytes;
  variant.body = transform(variant.body, [&](const Node& was, const NodePtr& now) {
    if (&was == declaration.get()) return build::shared_declaration(fixed);
    return was.is(Kind::kVariable) && was.variable == array ? with_variable(now, fixed) : now;
  });
}

bool is_read_of(const Node& node, const Variable& parameter, const ScalarField& field) {
  return node.is(Kind::kLoad) && node.type->is_integral() &&
         offset_in(*node[0], parameter) == static_cast<std::int64_t>(field.offset);
}

void specialize_field(const Step& step, Variant& variant, std::size_t position, const ScalarField& field) {
  const int most = field.type.kind == Scalar::Kind::kBool ? 1
                   : field.type.bytes == 1                ? std::numeric_limits<signed char>::max()
                                                          : static_cast<int>(LaunchRule::kLargestBlock.x);
  const int value = number_argument(step, 1, 0, most);
  const Variable& parameter = *variant.kernel->function->parameters[position];
  refuse_hidden_use(parameter);
  if (parameter.escaped || effects_of(variant.body).writes.contains(&parameter))
    refuse(parameter.line, fmt::format("the kernel may change '{}'", parameter.name));

  variant.rule.values.push_back({position, field.offset, field.type.bytes, value});
  // Fields of one name and value may differ in their types, so each gets its own constant.
  const std::string stem = "fixed_" + field.name.substr(field.name.rfind('.') + 1);
  std::string wish = stem;
  for (int number = 2; variant.constants.contains({wish, value}); ++number) wish = stem + std::to_string(number);
  // Compilers warn of a division by a constant zero, and of some comparisons with one. They fold a variable as well.
  const bool is_zero = value == 0 && field.type.kind != Scalar::Kind::kBool && variant.body->is(Kind::kBlock);
  VariablePtr zero;
  const NodePtr body = transform(variant.body, [&](const Node& was, const NodePtr& now) {
    const bool is_use = is_read_of(was, parameter, field);
    if (is_use && was.type->is_enum) refuse(was.line, fmt::format("'{}' is an enumeration", field.name));
    variant.is_hampered |= is_use && !has_text(now);
    if (!is_use || !has_text(now)) return now;
    if (is_zero && !zero) zero = build::variable(variant.local_name(wish), assignable(was.type));
    return is_zero ? build::value_of(zero) : variant.constant(wish, value, was.type);
  });
  adopt(variant, zero ? build::with_prelude(body, {build::declaration(zero, build::constant(0))}) : body);
}

void apply(const Step& step, Variant& variant) {
  const std::string& target = step.arguments[0];
  if (target == "block" && step.arguments.size() == 4) return specialize_block(step, variant);
  if (step.arguments.size() != 2) reject_form(step, kSpecialize.usage);
  const std::vector<Parameter>& parameters = variant.kernel->info.parameters;
  for (std::size_t position = 0; position < parameters.size(); ++position) {
    for (const ScalarField& field : parameters[position].scalars)
      if (field.name == target && can_specialize(field)) return specialize_field(step, variant, position, field);
  }
  if (target == "shared") return specialize_shared(step, variant);
  throw InputError(fmt::format("in '{}', the kernel has no integer argument '{}'", to_string({step}), target));
}

}  // namespace

bool can_specialize(const ScalarField& field) {
  return field.is_nameable_integer() || (field.type.kind == Scalar::Kind::kBool && !field.name.ends_with(']'));
}

bool can_fix(const Variant& variant, std::size_t position, const ScalarField& field) {
  const Variable& parameter = *variant.kernel->function->parameters[position];
  const auto reads_enumeration = [&](const Node& node) {
    return is_read_of(node, parameter, field) && node.type->is_enum;
  };
  return is_own(&parameter) && count_writes(variant.body, &parameter) == 0 &&
         !find_node(variant.body, reads_enumeration);
}

const Rewrite kSpecialize{
    "specialize", "specialize(block,X,Y,Z), specialize(shared,BYTES) or specialize(ARGUMENT,VALUE)", 2, 4, apply};

}  // namespace autotune::rewriter
