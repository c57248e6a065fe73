// specialize(block,16,16,1) specialize(shared,2048) split(memory)
//
//   extern __shared__ float memory[];                   ->   __shared__ float a[256];
//   float *a = memory, *b = memory + side * side;            __shared__ float b[256];
//
// Each part can then have its own layout, and merged blocks can share one part but not the other. The array must be
// used only through these pointers, at subscripts that follow from the thread's index and constants alone.
// An array of structs is split by member instead: see members.h.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/ranges.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/code/array_layout.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/layout/split/members.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// From each pointer to the array that takes its place.
using Parts = std::map<const Variable*, VariablePtr>;

VariablePtr part_for(const Variable& pointer, std::int64_t extent) {
  return std::make_shared<Variable>(Variable{.name = pointer.name,
                                             .type = array_of(pointer.type->element, extent),
                                             .line = pointer.line,
                                             .storage = Storage::kShared});
}

Parts find_parts(const NodePtr& body, const Variable& array) {
  Parts parts;
  const auto is_in_array = [&](const Node& node) {
    return node.variable.get() == &array || parts.contains(node.variable.get());
  };
  for (const NodePtr& statement : build::flat_statements(body)) {
    for (const NodePtr& declarator : statement->is(Kind::kDeclaration) ? statement->children : Nodes{}) {
      const Variable& pointer = *declarator->variable;
      if (!pointer.type->is_pointer() || pointer.is_reference || !find_node(declarator->initial_value(), is_in_array))
        continue;
      refuse_hidden_use(pointer);
      const Type& element = *pointer.type->element;
      if (!effects_of(declarator->initial_value()).is_pure() || !element.is_arithmetic() || element.is_const ||
          element.is_volatile)
        refuse(pointer.line, fmt::format("'{}' is not a plain pointer to numbers of '{}'", pointer.name, array.name));
      parts[&pointer] = part_for(pointer, kLongestRow);
    }
  }
  if (parts.size() < 2) refuse(array.line, fmt::format("the kernel does not divide '{}' among pointers", array.name));
  return parts;
}

NodePtr with_parts(const NodePtr& body, const Variable& array, const Parts& parts) {
  const auto is_replaced = [&](const Node& node) {
    return node.variable.get() == &array || parts.contains(node.variable.get());
  };
  NodePtr changed = transform(body, [&](const Node& was, const NodePtr& now) {
    if (was.is(Kind::kSubscript) && parts.contains(loaded_variable(was[0])))
      return with_child(now, 0, build::at(was.line, build::name(parts.at(loaded_variable(was[0])))));
    if (!was.is(Kind::kDeclaration) ||
        !std::ranges::all_of(was.children, [&](const NodePtr& each) { return is_replaced(*each); }))
      return now;
    Nodes declarations;
    for (const NodePtr& each : was.children)
      if (each->variable.get() != &array)
        declarations.push_back(build::shared_declaration(parts.at(each->variable.get())));
    return declarations.empty() ? build::comment(fmt::format("The parts of `{}` are arrays of their own.", array.name))
                                : build::sequence(declarations);
  });
  if (const NodePtr other = find_node_or_in_callees(changed, is_replaced))
    refuse(other->line, fmt::format("'{}' is used other than to reach one element through a pointer", other->text));
  for (const auto& entry : parts) element_uses(changed, *entry.second);
  return changed;
}

// Whether no operand of a remainder, a shift and the like is negative, which an unsigned one would turn into a large
// number.
bool cannot_wrap(const Index& index, Ranges& ranges, std::set<const Atom*>& seen) {
  for (const auto& term : index.terms()) {
    for (const Atom* atom : term.first) {
      const auto is_safe = [&](const Index& operand) {
        return ranges.of(operand, {}).low >= 0 && cannot_wrap(operand, ranges, seen);
      };
      if (seen.insert(atom).second && !std::ranges::all_of(atom->operands, is_safe)) return false;
    }
  }
  return true;
}

// The bytes of shared memory that the accesses to each variable span. They hold for any arguments.
std::map<const Variable*, Range> reach(const Variant& variant, const NodePtr& body,
                                       const std::function<const Variable*(const Access&)>& variable_of) {
  const Analysis& analysis = facts_of(variant, body);
  Ranges ranges(analysis, {.block = variant.tuned_block().value()}, nullptr);
  std::map<const Variable*, Range> spans;
  std::set<const Atom*> seen;
  for (const Access& access : analysis.accesses) {
    const Variable* variable = variable_of(access);
    if (!variable) continue;
    const Dependence dependence = access.address.dependence();
    const auto is_fixed = [&](int loop) {
      const Dependence bound = analysis.loops.at(loop).condition.dependence();
      return !(bound.axes & ~Dependence::kThreads) && bound.loops == std::set{loop};
    };
    const Index offset = access.address - Index(access.address.base());
    Range range = ranges.of(offset, access.context);
    if (range.low > range.high) range = ranges.of(offset, {});
    range.high += static_cast<double>(access.type ? access.type->bytes - 1 : 0);
    if ((dependence.axes & ~Dependence::kThreads) || !std::ranges::all_of(dependence.loops, is_fixed) ||
        range.low < 0 || !(range.high < kStaticSharedLimit) || !cannot_wrap(access.address, ranges, seen))
      refuse(access.line, fmt::format("it is not known how far this access to '{}' reaches", variable->name));
    Range& span = spans.try_emplace(variable, range).first->second;
    span = {std::min(span.low, range.low), std::max(span.high, range.high)};
  }
  return spans;
}

// The pointer that an access goes through, if it is a part's.
const Variable* pointer_of(const Access& access, const Parts& parts) {
  const Node* object = access.object ? without_parens(access.object).get() : nullptr;
  const Variable* pointer = object && object->is(Kind::kSubscript) ? loaded_variable((*object)[0]) : nullptr;
  return parts.contains(pointer) ? pointer : nullptr;
}

// An array has one start for all threads. With every subscript at zero, the accesses show where the pointers are.
void refuse_varying_starts(const Variant& variant, const Parts& parts) {
  const NodePtr at_starts = transform(variant.body, [&](const Node& was, const NodePtr& now) {
    const bool is_in_part = was.is(Kind::kSubscript) && parts.contains(loaded_variable(was[0]));
    return is_in_part ? with_child(now, 1, build::binary((*now)[1], "*", build::constant(0))) : now;
  });
  const Analysis analysis = analyse(*variant.kernel->function, at_starts);
  for (const Access& access : analysis.accesses) {
    const Variable* pointer = pointer_of(access, parts);
    if (pointer && access.address.dependence().axes != 0)
      refuse(pointer->line, fmt::format("'{}' may not point to the same place in all threads", pointer->name));
  }
}

void apply(const Step& step, Variant& variant) {
  const VariablePtr array = shared_array_argument(step, variant);
  if (innermost(*array->type).members.size() > 1) return split_members(variant, *array);
  required_block(step, variant);
  if (array->type->extent == 0 || !declarator_of(variant.body, *array))
    refuse(array->line, fmt::format("'{}' is not the kernel's own array of a fixed size", array->name));
  refuse_hidden_use(*array);
  refuse_traits(variant.body, kUnknown, "may use shared memory");

  Parts parts = find_parts(variant.body, *array);
  const auto sizes = reach(variant, with_parts(variant.body, *array, parts), [&](const Access& access) {
    return std::ranges::any_of(parts, [&](const auto& entry) { return entry.second.get() == access.variable; })
               ? access.variable
               : nullptr;
  });

  const auto places = reach(variant, variant.body, [&](const Access& access) -> const Variable* {
    const Variable* pointer = pointer_of(access, parts);
    if ((pointer != nullptr) != (access.variable == array.get()))
      refuse(access.line, fmt::format("it is not known which part of '{}' this reaches", array->name));
    return pointer;
  });
  refuse_varying_starts(variant, parts);
  for (auto& [pointer, part] : parts) {
    const auto overlaps = [&](const auto& other) {
      return other.first != pointer && other.second.low <= places.at(pointer).high &&
             places.at(pointer).low <= other.second.high;
    };
    if (!sizes.contains(part.get()) || !places.contains(pointer) || std::ranges::any_of(places, overlaps))
      refuse(pointer->line,
             fmt::format("'{}' is unused, or may reach another part of '{}'", pointer->name, array->name));
    part = part_for(*pointer, static_cast<std::int64_t>(sizes.at(part.get()).high) / pointer->type->element->bytes + 1);
  }
  variant.body = with_parts(variant.body, *array, parts);
}

}  // namespace

const Rewrite kSplit{"split", "split(ARRAY)", 1, 1, apply};

}  // namespace autotune::rewriter
