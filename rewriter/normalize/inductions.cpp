#include "rewriter/normalize/inductions.h"

#include <algorithm>

#include "rewriter/analysis/definitions.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
Nodes comma_operands(const NodePtr& expression) {
  if (!expression->is(Kind::kBinary, ",") || !can_take_apart(expression)) return {expression};
  Nodes operands = comma_operands((*expression)[0]);
  operands.push_back((*expression)[1]);
  return operands;
}

NodePtr with_one_step(const NodePtr& loop, Stepping stepping) {
  if (!loop->is(Kind::kFor) || !has_text(loop) || !can_take_apart(loop)) return loop;
  const Nodes steps = comma_operands(loop->step());
  const Effects inside = effects_of(loop->body());
  if (steps.size() == 1 || inside.continues) return loop;
  NodePtr counting;
  Nodes statements = statements_of(loop->body());
  for (const NodePtr& step : steps) {
    const Effects effects = effects_of(step);

    if ((counting && effects.is_changed_by(effects_of(counting))) || uses_name_of(step, inside.declares)) return loop;
    if (!counting && effects_of(loop->condition()).is_changed_by(effects)) {
      counting = step;
    } else {
      statements.push_back(build::statement(step));
    }
  }
  const NodePtr result =
      counting
          ? build::at(loop->line, build::loop(loop->start(), loop->condition(), counting, build::block(statements)))
          : loop;
  return as_counted_loop(result, stepping) ? result : loop;
}

Inductions::Inductions(const CountedLoop& loop, const VariablePtr& ahead, Counter counter)
    : inductions_{{loop.counter, loop.step > 0 ? "+" : "-", loop.stride}} {
  const Nodes statements = statements_of(loop.body);
  const Effects inside = effects_of(loop.body);
  for (std::size_t index = 0; index < statements.size() && !inside.jumps(); ++index)
    if (!statements[index]->is(Kind::kComment)) find_update(statements, inside, index, statements[index]);

  for (std::size_t index = 0; index < statements.size(); ++index) {
    const Node& statement = *statements[index];
    if (statement.is(Kind::kExpression) && std::ranges::count(inductions_, statement[0], &Induction::update) > 0)
      continue;
    body_.push_back(transform(statements[index], [&](const Node& was, const NodePtr& changed) {
      NodePtr result = changed;
      for (const Induction& each : inductions_) {
        if (!each.update && counter == Counter::kStays) continue;
        const bool is_update = each.update.get() == &was;
        if (!is_update && !(was.is(Kind::kLoad) && without_parens(was[0])->variable == each.variable->variable))
          continue;
        const bool is_updated = is_update ? !was.postfix : each.update && each.statement < index;
        result = build::binary(build::load(duplicate(each.variable)), each.op,
                               scaled(each, build::plus(build::value_of(ahead), is_updated)));
        result = with_type(result, each.variable->type);
      }
      return now_[&was] = result;
    }));
  }
}

// Looks only where each iteration gets to, once.
void Inductions::find_update(const Nodes& statements, const Effects& inside, std::size_t index, const NodePtr& node) {
  const bool is_simple = !node->is_statement() || node->is(Kind::kExpression) || node->is(Kind::kDeclaration) ||
                         node->is(Kind::kDeclarator);
  if (node->may_skip_operand() || !is_simple || node->is(Kind::kUnevaluated)) return;
  for (const NodePtr& child : node->children) find_update(statements, inside, index, child);

  const bool is_statement = statements[index]->is(Kind::kExpression) && (*statements[index])[0] == node;
  const bool adds = is_statement && (node->is(Kind::kAssign, "+=") || node->is(Kind::kAssign, "-="));
  if ((!adds && !node->is(Kind::kIncrement)) || !has_text(node) || !can_take_apart(node)) return;
  const NodePtr& name = without_parens((*node)[0]);
  if (!name->is(Kind::kVariable)) return;
  const Variable* variable = name->variable.get();
  const Type& type = *variable->type;

  const auto mentions = [&](const Node& each) { return each.variable.get() == variable; };
  if (!is_own(variable) || inside.declares.contains(variable) ||
      !(type.is_pointer() || (type.is_integral() && type.bytes >= 4)) ||
      count_writes(build::sequence(statements), variable) != 1 || count_nodes(statements[index], mentions) != 1)
    return;

  const NodePtr amount = adds ? without_conversions((*node)[1]) : nullptr;
  if (amount) {
    const Effects effects = effects_of(amount);

    const bool uses_counter = effects.reads.contains(inductions_[0].variable->variable.get());
    if (!amount->type->is_integral() || !effects.is_pure() || effects.reads_memory || effects.is_changed_by(inside) ||
        uses_counter || !is_harmless(amount) || uses_name_of(amount, inside.declares))
      return;
  }
  inductions_.push_back({name, node->text.substr(0, 1), amount, node, index});
}

// In the variable's own type, so that it neither overflows nor widens where the updates would not have.
NodePtr Inductions::scaled(const Induction& induction, const NodePtr& iterations) {
  if (!induction.amount) return iterations;
  const Type& type = *induction.variable->type;
  const NodePtr& amount = induction.amount;
  if (type.is_pointer())
    return build::binary(build::cast(integer_type("long long", 8, true), iterations), "*", duplicate(amount));
  const bool is_same = amount->type->bytes == type.bytes && amount->type->is_signed == type.is_signed;
  return build::binary(
      iterations, "*",
      is_same ? duplicate(amount) : build::cast(assignable(induction.variable->type), duplicate(amount)));
}

Nodes Inductions::advance(const NodePtr& iterations) const {
  Nodes assignments;
  for (const Induction& each : inductions_)
    assignments.push_back(build::assign(duplicate(each.variable), each.op + "=", scaled(each, duplicate(iterations))));
  return assignments;
}

}  // namespace autotune::rewriter
