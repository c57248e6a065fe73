#include "rewriter/normalize/inductions.h"

#include <algorithm>
#include <set>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/names.h"
#include "rewriter/analysis/steady.h"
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

    if ((counting && effects.is_changed_by(effects_of(counting))) ||
        share_a_name(names_used(step), names_declared(loop->body())))
      return loop;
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
  for (const NodePtr& statement : inside.jumps() ? Nodes{} : statements) find_updates(loop, inside, statement, {});

  std::set<const Node*> passed;
  const auto moved = [&](const Node& was, const NodePtr& changed) {
    if (was.is(Kind::kExpression) && std::ranges::count(inductions_, was[0], &Induction::update) > 0)
      return build::empty();
    NodePtr result = changed;
    for (const Induction& each : inductions_) {
      if (!each.update && counter == Counter::kStays) continue;
      const bool is_update = each.update.get() == &was;
      if (is_update) passed.insert(&was);
      if (!is_update && !(was.is(Kind::kLoad) && without_parens(was[0])->variable == each.variable->variable)) continue;
      const bool is_updated = is_update ? !was.postfix : passed.contains(each.update.get());
      const NodePtr value = build::load(duplicate(each.variable));
      result = with_type(build::binary(value, each.op, scaled(each, build::plus(build::value_of(ahead), is_updated))),
                         each.variable->type);
      if (each.place.side && !find_node(each.place.side, [&](const Node& node) { return &node == &was; }))
        result = build::conditional(duplicate(build::conjunction(each.place.guards)), result, duplicate(value));
    }
    return now_[&was] = result;
  };
  for (const NodePtr& statement : statements)
    if (const NodePtr now = transform(statement, moved); now == statement || !now->is(Kind::kEmpty))
      body_.push_back(now);
}

// Whether it is the same in all iterations, and can be said again anywhere in the loop or just before it.
bool Inductions::is_fixed(const NodePtr& expression, const CountedLoop& loop, const Effects& inside) const {
  const Effects effects = effects_of(expression);
  return has_text(expression) && effects.is_pure() && !effects.reads_memory && !effects.is_changed_by(inside) &&
         !effects.reads.contains(inductions_[0].variable->variable.get()) && is_harmless(expression) &&
         !may_add_floats(expression) && !fetches_texture(expression) &&
         !share_a_name(names_used(expression), names_declared(loop.body));
}

void Inductions::find_updates(const CountedLoop& loop, const Effects& inside, const NodePtr& statement,
                              const Place& place) {
  if (!statement->is(Kind::kIf)) return find_update(loop, inside, statement, statement, place);
  const NodePtr& condition = statement->condition();
  if (!has_text(statement) || !can_take_apart(statement) || !statement->text.empty() ||
      !is_fixed(condition, loop, inside))
    return;
  for (const bool holds : {true, false}) {
    Place inner{place.guards, holds ? statement->then_side() : statement->else_side()};
    inner.guards.push_back(holds ? condition : build::negation(condition));
    for (const NodePtr& each : statements_of(inner.side)) find_updates(loop, inside, each, inner);
  }
}

// Looks only where each run of the statement gets to, once.
void Inductions::find_update(const CountedLoop& loop, const Effects& inside, const NodePtr& statement,
                             const NodePtr& node, const Place& place) {
  const bool is_simple = !node->is_statement() || node->is(Kind::kExpression) || node->is(Kind::kDeclaration) ||
                         node->is(Kind::kDeclarator);
  if (node->may_skip_operand() || !is_simple || node->is(Kind::kUnevaluated)) return;
  for (const NodePtr& child : node->children) find_update(loop, inside, statement, child, place);

  const bool is_statement = statement->is(Kind::kExpression) && (*statement)[0] == node;
  if (!node->is(Kind::kIncrement) && !(is_statement && node->is(Kind::kAssign))) return;
  const auto [sign, amount] = step_of(node);
  const NodePtr& name = without_parens(node->target());
  if (sign == 0 || !has_text(node) || !can_take_apart(node) || !name->is(Kind::kVariable)) return;
  const Variable* variable = name->variable.get();
  const Type& type = *variable->type;

  const auto mentions = [&](const Node& each) { return each.variable.get() == variable; };
  if (!is_own(variable) || inside.declares.contains(variable) ||
      !(type.is_pointer() || (type.is_integral() && type.bytes >= 4)) || count_writes(loop.body, variable) != 1 ||
      count_nodes(statement, mentions) != (node->text == "=" ? 2 : 1) ||
      (amount && (!amount->type->is_integral() || !is_fixed(amount, loop, inside))))
    return;
  inductions_.push_back({name, sign > 0 ? "+" : "-", amount, node, place});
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

std::vector<Inductions::Advance> Inductions::advance(const NodePtr& iterations) const {
  std::vector<Advance> all;
  all.reserve(inductions_.size());
  for (const Induction& each : inductions_) {
    all.push_back({build::assign(duplicate(each.variable), each.op + "=", scaled(each, duplicate(iterations))),
                   each.place.side ? duplicate(build::conjunction(each.place.guards)) : nullptr});
  }
  return all;
}

NodePtr Inductions::Advance::statement() const {
  return guard ? build::if_else(guard, build::statement(assignment)) : build::statement(assignment);
}

}  // namespace autotune::rewriter
