#include "rewriter/rewrites/threads/lanes/partial_results.h"

#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;
using build::value_of;
using Operation = Reduction::Operation;

std::string operator_of(Operation operation) {
  switch (operation) {
    case Operation::kSum: return "+";
    case Operation::kXor: return "^";
    case Operation::kAnd: return "&";
    case Operation::kOr: return "|";
    case Operation::kLeast: return "<";
    case Operation::kMost: break;
  }
  return ">";
}

NodePtr update(const VariablePtr& variable, const std::string& op, const NodePtr& value) {
  return build::statement(build::assign(build::name(variable), op + "=", value));
}

}  // namespace

PartialResults::PartialResults(Variant& variant, const std::vector<Reduction>& reductions) : variant_(variant) {
  for (const Reduction& reduction : reductions) {
    const Variable& whole = *reduction.variable;
    parts_.push_back({reduction, reduction.is_idempotent() ? reduction.variable
                                                           : build::variable(variant.local_name(whole.name + "_part"),
                                                                             plain_integer(whole.type->bytes, false))});
  }
}

NodePtr PartialResults::start() const {
  Nodes declarations;
  for (const Part& part : parts_)
    if (!part.reduction.is_idempotent()) declarations.push_back(build::declaration(part.variable, build::constant(0)));
  return build::sequence(declarations);
}

NodePtr PartialResults::with_parts(const NodePtr& statements) const {
  return transform(statements, [&](const Node& was, const NodePtr& now) {
    for (const auto& [reduction, part] : parts_) {
      if (reduction.is_idempotent() || !reduction.updates.contains(&was)) continue;
      Nodes updates;
      for (const auto& [value, is_subtracted] : reduction.updates.at(&was)) {
        updates.push_back(update(part, is_subtracted ? "-" : operator_of(reduction.operation),
                                 value ? build::cast(part->type, value) : build::constant(1)));
      }
      return build::body(updates);
    }
    return now;
  });
}

NodePtr PartialResults::end(const NodePtr& group, const NodePtr& count) const {
  if (parts_.empty()) return build::empty();
  const VariablePtr offset = build::variable(variant_.local_name("offset"), int_type());
  Nodes exchanges;
  Nodes totals;
  for (const auto& [reduction, part] : parts_) {
    const TypePtr type = plain_integer(part->type->bytes, part->type->is_signed);
    const NodePtr others = build::call(
        "__shfl_xor_sync", {duplicate(group), value_of(part), value_of(offset), duplicate(count)}, type, kWarpExchange);
    const std::string op = operator_of(reduction.operation);
    if (reduction.operation == Operation::kLeast || reduction.operation == Operation::kMost) {
      const VariablePtr other = build::variable(variant_.local_name("other_" + part->name), type);
      exchanges.push_back(build::declaration(other, others));
      exchanges.push_back(
          build::if_else(binary(value_of(other), op, value_of(part)), update(part, "", value_of(other))));
    } else {
      exchanges.push_back(update(part, op, others));
    }
    if (reduction.is_idempotent()) continue;
    // With an unsigned operand of its own size, the arithmetic is unsigned.
    totals.push_back(update(reduction.variable, op, value_of(part)));
  }
  const NodePtr halving =
      build::loop(build::declaration(offset, binary(duplicate(count), "/", build::constant(2))),
                  binary(value_of(offset), ">", build::constant(0)),
                  build::assign(build::name(offset), "/=", build::constant(2)), build::body(exchanges));
  return build::sequence({halving, build::sequence(totals)});
}

}  // namespace autotune::rewriter
