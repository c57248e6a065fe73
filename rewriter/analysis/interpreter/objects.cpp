#include <utility>

#include <algorithm>
#include "rewriter/analysis/interpreter/interpreter.h"
#include "rewriter/analysis/memory/pinned_objects.h"

namespace autotune::rewriter {
namespace {

Space space_of(const Atom* base) {
  if (base && base->op == Op::kParameter) return Space::kGlobal;
  if (!base || base->op != Op::kAddressOf) return Space::kUnknown;
  switch (base->variable->storage) {
    case Storage::kPrivate: return Space::kLocal;
    case Storage::kShared: return Space::kShared;
    case Storage::kConstant: return Space::kConstant;
    default: return Space::kGlobal;
  }
}

// Null unless the address is in one.
const Variable* unchanged_parameter(const Index& address) {
  const Atom* base = address.base();
  return base && base->op == Op::kAddressOf && base->variable->is_read_by_address ? base->variable : nullptr;
}

}  // namespace

Interpreter::Location Interpreter::locate(const NodePtr& object) {
  const Node& node = *object;
  const Variable* root = root_variable(object);
  Location location;
  if (node.is(Kind::kVariable) || (node.is(Kind::kDereference) && root)) {
    location.address = atoms_.make({.op = Op::kAddressOf, .is_pointer = true, .variable = root});
    if (root->storage == Storage::kPrivate) location.own = root;
    for (int rest = node.axis, index = 0; node.is(Kind::kVariable) && rest != 0; rest &= rest - 1)
      if (const auto copy = value(node[index++]).constant()) location.copies[rest & -rest] = *copy;
  } else if (node.is(Kind::kDereference)) {
    location.address = value(node[0]);
  } else if (node.is(Kind::kParen) || node.is(Kind::kMember)) {
    location = locate(node[0]);
    location.address = location.address + node.value.value_or(0);
    location.is_element |= node.is(Kind::kMember) && !node.value;
  } else if (node.is(Kind::kSubscript)) {
    const Type& container = *node[0]->type;
    location = container.is_array() ? locate(node[0]) : Location{.address = value(node[0])};
    const Index index = value(node[1]);
    location.address = atoms_.bounded(location.address + index * node.type->bytes);
    location.is_element = true;
    if (container.extent > 0) location.subscripts.emplace_back(index, container.extent);
  } else {
    // A temporary.
    location.address = atoms_.opaque(value(object).dependence(), true);
  }
  location.object = object;
  return location;
}

bool Interpreter::may_share_bytes(const Location& one, const Location& other) {
  if (one.address.base() != other.address.base()) return false;
  const std::optional<std::int64_t> gap = (other.address - one.address).constant();
  return !gap || (*gap < one.object->type->bytes && -other.object->type->bytes < *gap);
}

// A reference parameter is followed as a variable of its own. These may change by another name meanwhile.
Variables Interpreter::aliased_parameters(const Function& callee, const std::vector<Reference>& references) {
  // The value of one that is only read is opaque already, if it is exposed.
  const auto is_exposed = [&](const Reference& each) {
    const Variable* own = each.location.own;
    return each.is_lent && (!own || own->escaped || aliased_.contains(own));
  };
  Variables aliased;
  for (const Reference& one : references) {
    const auto may_change_it = [&](const Reference& other) {
      return &other != &one && other.is_lent &&
             (may_share_bytes(one.location, other.location) || (is_exposed(one) && is_exposed(other)));
    };
    if ((is_exposed(one) && effects(callee.body).writes_memory) || std::ranges::any_of(references, may_change_it))
      aliased.insert(callee.parameters.at(one.position).get());
  }
  return aliased;
}

Index Interpreter::load(const Node& expression, const Location& location) {
  record(location, true, false, true, expression.implicit ? Space::kUnknown : Space::kGlobal);
  return read(location);
}

Index Interpreter::read(const Location& location) {
  const Type& type = *location.object->type;
  const Space space = space_of(location.address.base());
  Dependence dependence = location.address.dependence();
  if (const Variable* parameter = unchanged_parameter(location.address)) {
    const Index& whole = state_.values.at(parameter);
    const std::optional<std::int64_t> offset = (location.address - Index(location.address.base())).constant();
    return offset && has_own_bytes(*location.object) ? field(whole, *offset, type)
                                                     : unmodelled({whole, location.address}, type);
  }
  if (aliased_.contains(location.own)) return anything(type);
  if (!location.own || location.own->escaped || !state_.values.contains(location.own)) {
    dependence |= enclosing_loops();
    dependence.axes |= Dependence::kData;
    if (space == Space::kShared) dependence.axes |= Dependence::kBlocks;
    if (space == Space::kLocal || space == Space::kUnknown || type.is_volatile)
      dependence.axes = Dependence::kEverything;
    return atoms_.opaque(dependence, type.is_pointer());
  }

  const Index& whole = state_.values.at(location.own);
  Index part = whole;
  const std::optional<std::int64_t> offset = (location.address - Index(location.address.base())).constant();
  if (location.is_element && whole.atom() && whole.atom()->op == Op::kParameter && offset &&
      has_own_bytes(*location.object)) {
    part = field(whole, *offset, type);
  } else if (location.is_element) {
    part = atoms_.opaque(dependence |= whole.dependence(), type.is_pointer());
  } else if (without_parens(location.object)->is(Kind::kMember)) {
    part = field(whole, location.address.constant_term(), type);
  }
  for (const auto& [axis_bit, copy] : location.copies) part = atoms_.at_copy(part, axis_bit, copy);
  return part;
}

Index Interpreter::field(const Index& whole, std::int64_t offset, const Type& type) {
  const Atom* atom = whole.atom();
  if (atom && atom->op == Op::kParameter) {
    Atom part = *atom;
    part.second += offset;
    part.bytes = type.bytes;
    part.is_signed = type.is_signed;
    part.is_pointer = type.is_pointer();
    return atoms_.make(part);
  }
  if (atom && atom->op == Op::kWithField) {
    if (atom->first == offset && atom->bytes == type.bytes && atom->is_signed == is_number(type))
      return atom->operands[1];
    // A struct in it has the field.
    if (!atom->is_signed && atom->first <= offset && offset + type.bytes <= atom->first + atom->bytes)
      return field(atom->operands[1], offset - atom->first, type);
    // A base class or a first member has its fields at the same offsets.
    if (offset == 0 && type.kind == Type::Kind::kRecord) return whole;
    if (atom->first + atom->bytes <= offset || offset + type.bytes <= atom->first)
      return field(atom->operands[0], offset, type);
  }
  return unmodelled({whole}, type);
}

Index Interpreter::with_field(const Index& whole, std::int64_t offset, const Type& type, const Index& stored) {
  // `is_signed` tells a number from a struct that holds only that number.
  return atoms_.make({.op = Op::kWithField,
                      .operands = {whole, stored},
                      .first = offset,
                      .bytes = type.bytes,
                      .is_signed = is_number(type)});
}

void Interpreter::write(const Location& location, const Index& stored) {
  if (!location.own) return;
  Index& whole = state_.values[location.own];
  const Type& type = *location.object->type;
  // A base class may be empty, or have other members in its padding.
  if (location.is_element || (location.object->is(Kind::kMember) && location.object->implicit)) {
    whole = unmodelled({whole, stored, location.address}, Type{});
  } else if (without_parens(location.object)->is(Kind::kMember)) {
    whole = with_field(whole, location.address.constant_term(), type, stored);
  } else {
    whole = stored;
  }
}

void Interpreter::record(const Location& location, bool reads, bool writes, bool is_direct, Space space) {
  if (!writes && unchanged_parameter(location.address)) return;
  // A variable's scalars and the kernel's parameters are in registers or the constant bank.
  if (location.own && !location.own->escaped && (!location.is_element || kernel_.has_parameter(location.own))) return;
  record({.object = location.object,
          .line = location.object->line,
          .address = location.address,
          .space = space,
          .type = location.object->type,
          .reads = reads,
          .writes = writes,
          .is_direct = is_direct && call_depth_ == 0,
          .subscripts = location.subscripts});
}

void Interpreter::record(Access access) {
  if (trials_ > 0) return;
  const Atom* base = access.address.base();
  access.space = access.space == Space::kGlobal && space_of(base) == Space::kConstant ? Space::kGlobal : space_of(base);
  access.variable = base ? base->variable : nullptr;
  access.context = recorded_context();
  result_.accesses.push_back(std::move(access));
  count(1);
}

}  // namespace autotune::rewriter
