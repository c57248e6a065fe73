#include "rewriter/rewrites/threads/lanes/partial_results.h"

#include "rewriter/emit/code/float_parts.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using build::binary;
using build::value_of;
using Operation = Reduction::Operation;

std::string operator_of(Operation operation) {
  switch (operation) {
    case Operation::kSum: return "+";
    case Operation::kProduct: return "*";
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

Combination float_combination(const NodePtr& number, Operation operation) {
  return {{number}, [=](const Nodes& others) {
            const NodePtr both = combined_floats(operation, build::load(duplicate(number)), others[0]);
            return build::statement(build::assign(duplicate(number), "=", both));
          }};
}

}  // namespace

PartialResults::PartialResults(Variant& variant, const Team& team, const Reductions& reductions)
    : variant_(variant), team_(team), reductions_(reductions) {
  for (const Reduction& reduction : reductions.integers) {
    const VariablePtr& whole = reduction.variable;
    added_[whole] = reduction.is_idempotent() ? whole
                                              : build::variable(variant.local_name(whole->name + "_part"),
                                                                plain_integer(whole->type->bytes, false));
  }
  for (const Selection& selection : reductions.selections)
    added_[selection.key] = build::variable(variant.local_name(selection.key->name + "_trip"), int_type());
}

NodePtr PartialResults::start() const {
  Nodes statements;
  for (const Reduction& reduction : reductions_.integers)
    if (!reduction.is_idempotent())
      statements.push_back(build::declaration(added_.at(reduction.variable), build::constant(0)));
  for (const Selection& selection : reductions_.selections)
    statements.push_back(build::declaration(added_.at(selection.key), build::constant(-1)));
  Nodes clearings;
  for (const Reduction& reduction : reductions_.floats) {
    for (const NodePtr& number : reduction.is_idempotent() ? Nodes{} : reduction.numbers())
      clearings.push_back(
          build::statement(build::assign(number, "=", neutral_float(reduction.operation, *number->type))));
  }
  if (!clearings.empty())
    statements.push_back(build::if_else(build::negation(team_.is_leader()), build::body(clearings)));
  return build::sequence(statements);
}

NodePtr PartialResults::with_parts(const NodePtr& statements, const Reductions& found, const NodePtr& trip) const {
  return transform(statements, [&](const Node& was, const NodePtr& now) {
    for (const Reduction& reduction : found.integers) {
      if (reduction.is_idempotent() || !reduction.updates.contains(&was)) continue;
      const VariablePtr& part = added_.at(reduction.variable);
      Nodes updates;
      for (const Reduction::Term& term : reduction.updates.at(&was)) {
        updates.push_back(update(part, term.is_subtracted ? "-" : operator_of(reduction.operation),
                                 term.value ? build::cast(part->type, term.value) : build::constant(1)));
      }
      return build::body(updates);
    }
    for (const Selection& selection : found.selections) {
      if (!selection.updates.contains(&was)) continue;
      const auto& [condition, assignments] = selection.updates.at(&was);
      const NodePtr noting = update(added_.at(selection.key), "", duplicate(trip));
      return build::if_else(condition, build::block({build::sequence(assignments), noting}));
    }
    return now;
  });
}

Combination PartialResults::integer_combination(const Reduction& reduction) const {
  const VariablePtr& part = added_.at(reduction.variable);
  const std::string op = operator_of(reduction.operation);
  if (reduction.operation != Operation::kLeast && reduction.operation != Operation::kMost)
    return {{build::name(part)}, [=](const Nodes& others) { return update(part, op, others[0]); }};
  const VariablePtr other = build::variable(variant_.local_name("other_" + part->name), plain_number(*part->type));
  return {{build::name(part)}, [=](const Nodes& others) {
            return build::sequence(
                {build::declaration(other, others[0]),
                 build::if_else(binary(value_of(other), op, value_of(part)), update(part, "", value_of(other)))});
          }};
}

// A member that has taken no term has the first value and iteration -1. Any term that was taken beats that.
Combination PartialResults::selection_combination(const Selection& selection) const {
  std::vector own{selection.key, added_.at(selection.key)};
  own.insert(own.end(), selection.companions.begin(), selection.companions.end());
  Nodes objects;
  std::vector<VariablePtr> rival;
  for (const VariablePtr& variable : own) {
    objects.push_back(build::name(variable));
    rival.push_back(build::variable(variant_.local_name("other_" + variable->name), plain_number(*variable->type)));
  }
  return {objects, [own, rival, &selection](const Nodes& others) {
            Nodes statements;
            Nodes takings;
            for (std::size_t index = 0; index < own.size(); ++index) {
              statements.push_back(build::declaration(rival[index], others[index]));
              takings.push_back(update(own[index], "", value_of(rival[index])));
            }
            const auto test = [&](int index, const char* op) {
              return binary(value_of(rival[index]), op, value_of(own[index]));
            };
            const NodePtr wins_tie = binary(test(0, "=="), "&&", test(1, selection.takes_equal ? ">" : "<"));
            statements.push_back(build::if_else(
                binary(test(0, selection.takes_greater ? ">" : "<"), "||", build::parenthesized(wins_tie)),
                build::block(takings)));
            return build::sequence(statements);
          }};
}

NodePtr PartialResults::end() const {
  Combinations combinations;
  Nodes totals;
  for (const Reduction& reduction : reductions_.integers) {
    combinations.push_back(integer_combination(reduction));
    if (reduction.is_idempotent()) continue;
    // With an unsigned operand of its own size, the arithmetic is unsigned.
    totals.push_back(
        update(reduction.variable, operator_of(reduction.operation), value_of(added_.at(reduction.variable))));
  }
  for (const Reduction& reduction : reductions_.floats) {
    for (const NodePtr& number : reduction.numbers())
      combinations.push_back(float_combination(number, reduction.operation));
  }
  for (const Selection& selection : reductions_.selections) combinations.push_back(selection_combination(selection));
  if (combinations.empty()) return build::empty();
  return build::sequence({team_.combined(combinations), build::sequence(totals)});
}

}  // namespace autotune::rewriter
