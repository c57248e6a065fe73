#include "rewriter/normalize/counting_up.h"

#include <algorithm>
#include <span>

#include "rewriter/analysis/loops/counted_loop.h"
#include "rewriter/analysis/names.h"
#include "rewriter/analysis/steady.h"
#include "rewriter/normalize/inductions.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

// Whether each run of the statement adds one to the variable, once.
bool increments(const NodePtr& node, const Variable* variable) {
  if (writes(*node, variable))
    return node->is(Kind::kIncrement, "++") || (node->is(Kind::kAssign, "+=") && constant_value((*node)[1]) == 1);
  const bool chooses = node->may_skip_operand() || node->is(Kind::kUnevaluated);
  const bool is_straight = node->is_statement() ? node->kind <= Kind::kExpression : !chooses;
  return is_straight &&
         std::ranges::any_of(node->children, [&](const NodePtr& part) { return increments(part, variable); });
}

// Whether some loop holds `loop` but not the variable's declaration, so that the variable keeps its value between runs.
bool is_carried(const NodePtr& body, const NodePtr& loop, const Variable* variable) {
  return nullptr != find_node(body, [&](const Node& node) {
           return node.is_loop() && contains(node.body(), loop) && !declarator_of(node.body(), *variable);
         });
}

// The `n` of a loop whose pointer runs from some `start` to `start + n`.
NodePtr distance_to_end(const Variant& variant, const NodePtr& body, const NodePtr& loop, const Node& test) {
  const Variable* pointer = loaded_variable(test[0]);
  const NodePtr declarator = is_own(pointer) ? declarator_of(body, *pointer) : nullptr;
  if (!declarator || count_writes(body, pointer) != 1 || is_carried(body, loop, pointer) ||
      !increments(build::sequence({loop->body(), loop->step()}), pointer))
    return nullptr;
  NodePtr end = without_conversions(test[1]);
  if (const Variable* named = loaded_variable(end)) {
    const NodePtr named_end = declarator_of(body, *named);
    if (!is_own(named) || !named_end || count_writes(body, named) != 0) return nullptr;
    end = without_conversions((*named_end)[0]);
  }
  if (!end->is(Kind::kBinary, "+") || !can_take_apart(end) || !(*end)[1]->type->is_integral()) return nullptr;
  const SteadyVariables steady(*variant.kernel->function, body);
  const bool is_from_start =
      loaded_variable((*end)[0]) == pointer
          ? loaded_variable(test[1]) != nullptr
          : same_expression(without_conversions((*end)[0]), without_conversions(declarator->initial_value())) &&
                steady.is_steady((*end)[0]);
  const bool has_same_step = end->type->element->name == pointer->type->element->name;
  return is_from_start && has_same_step && steady.is_steady((*end)[1]) ? (*end)[1] : nullptr;
}

// Keeps the compiler from warning of a variable that nothing reads any more.
NodePtr idle_use(const NodePtr& value) {
  return build::statement(build::make(
      {.kind = Kind::kCast, .children = {value}, .text = "static_cast<void>", .type = std::make_shared<Type>()}));
}

// A loop as `before; for (trip < trips) { first; body; step } after`.
struct Parts {
  NodePtr trips;
  NodePtr before = build::empty();
  NodePtr first = build::empty();
  NodePtr after = build::empty();
  bool trips_change = false;  // so the expression is evaluated beforehand
};

std::optional<Parts> parts_of(const Variant& variant, const NodePtr& body, const NodePtr& loop) {
  const Node& test = *without_conversions(loop->condition());
  const bool compares = test.is(Kind::kBinary) && can_take_apart(without_conversions(loop->condition()));
  if (compares && (test.text == "<" || test.text == "!=") && test[0]->type->is_pointer()) {
    const NodePtr trips = distance_to_end(variant, body, loop, test);
    if (!trips) return std::nullopt;
    return Parts{.trips = trips, .before = loaded_variable(test[1]) ? idle_use(test[1]) : build::empty()};
  }

  const bool tests_sign = compares && test.text == ">" && constant_value(test[1]) == 0;
  const NodePtr& tested = without_conversions(tests_sign ? test[0] : loop->condition());
  if (tested->is(Kind::kIncrement, "--") && tested->postfix && has_text(tested) && (*tested)[0]->is(Kind::kVariable)) {
    const Variable* counter = root_variable(tested->children[0]);
    const Type& type = *tested->type;
    const NodePtr step = build::statement(tested);
    if (!is_own(counter) || type.kind != Type::Kind::kInteger || type.bytes < 4 ||
        count_writes(loop, counter) != 1 + count_writes(loop->start(), counter) ||
        (tests_sign && test[0]->type->is_signed != type.is_signed))
      return std::nullopt;
    return Parts{
        .trips = build::load(duplicate((*tested)[0])), .first = step, .after = duplicate(step), .trips_change = true};
  }

  const std::optional<CountedLoop> counted = as_counted_loop(loop);
  if (!counted || counted->step > 0 || constant_value(counted->bound) != 0 ||
      counted->test_type->is_signed != counted->counter->type->is_signed)
    return std::nullopt;
  const NodePtr value = build::load(duplicate(counted->counter));
  if (counted->test == ">") return Parts{.trips = value, .trips_change = true};
  return counted->test_type->is_signed ? std::optional(Parts{.trips = build::plus(value, 1), .trips_change = true})
                                       : std::nullopt;
}

// `k != n` ends a loop that counts up only where `k < n` does, unless k wraps around.
NodePtr with_less_than(const NodePtr& loop) {
  const NodePtr& test = without_parens(loop->condition());
  if (!test->is(Kind::kBinary, "!=") || !can_take_apart(test) || !(*test)[0]->type->is_integral()) return nullptr;
  NodePtr changed = with_child(loop, 1, build::binary((*test)[0], "<", (*test)[1]));
  const std::optional<CountedLoop> counted = as_counted_loop(changed);
  if (!counted || counted->step < 0 || counted->test_type->bytes != counted->counter->type->bytes) return nullptr;
  const bool cannot_wrap = (counted->test_type->is_signed && counted->counter->type->bytes >= int_type()->bytes) ||
                           (counted->start && constant_value(counted->start) == 0);
  return cannot_wrap ? changed : nullptr;
}

// `for (int k = first; k < end; k += stride)`, with constants for the first value and the stride.
NodePtr without_stride(Variant& variant, const NodePtr& body, const NodePtr& loop) {
  const Node& start = *loop->start();
  const NodePtr& step = without_parens(loop->step());
  const NodePtr& test = without_parens(loop->condition());
  if (!start.is(Kind::kDeclaration) || start.children.size() != 1 || !step->is(Kind::kAssign, "+=") ||
      !test->is(Kind::kBinary, "<") || !can_take_apart(step) || !can_take_apart(test))
    return nullptr;
  const VariablePtr& counter = start[0]->variable;
  const NodePtr& first = start[0]->initial_value();
  const NodePtr& end = (*test)[1];
  const NodePtr& stride = step->assigned();
  const SteadyVariables steady(*variant.kernel->function, body);
  const auto is_steady_int = [&](const NodePtr& value) {
    const Type& type = *without_conversions(value)->type;
    return type.kind == Type::Kind::kInteger && type.bytes == 4 && type.is_signed && steady.is_steady(value);
  };
  if (constant_value(first).value_or(-1) < 0 || constant_value(stride).value_or(0) < 2 || counter->type->bytes != 4 ||
      !counter->type->is_signed || !counter->type->is_integral() || !is_own(counter.get()) ||
      loaded_variable((*test)[0]) != counter.get() || !writes(*step, counter.get()) ||
      count_writes(loop, counter.get()) != 1 || !is_steady_int(end) || !is_steady_int(stride) ||
      share_a_name(names_used(build::sequence({first, stride})), names_declared(loop)) ||
      std::ranges::count(effects_of(loop->body()).declares, counter->name, &Variable::name) > 0)
    return nullptr;

  using build::binary;
  const VariablePtr trips = build::variable(variant.local_name("trips"), int_type());
  const VariablePtr trip = build::variable(variant.local_name("trip"), int_type());
  const NodePtr after_first = binary(build::plus(duplicate(end), -1 - *constant_value(first)), "/", duplicate(stride));
  const NodePtr count = build::conditional(binary(build::constant(*constant_value(first)), "<", duplicate(end)),
                                           build::plus(after_first, 1), build::constant(0));
  const NodePtr position = build::plus(binary(build::value_of(trip), "*", duplicate(stride)), *constant_value(first));
  const NodePtr inside =
      build::block({build::declaration(counter, position), build::sequence(statements_of(loop->body()))});
  return build::block({build::declaration(trips, count),
                       build::at(loop->line, build::counting_loop(trip, build::value_of(trips), inside))});
}

}  // namespace

NodePtr counting_up(Variant& variant, const NodePtr& body, const NodePtr& loop) {
  if (!loop->is(Kind::kFor) || !can_take_apart(loop) || loop->condition()->is(Kind::kEmpty) ||
      effects_of(loop->body()).jumps() || find_trait(loop, kUnknown))
    return nullptr;
  if (NodePtr changed = with_less_than(loop)) return changed;
  if (NodePtr changed = without_stride(variant, body, loop)) return changed;
  const std::optional<Parts> parts = parts_of(variant, body, loop);
  if (!parts) return nullptr;
  // The header's step moves into the body's scope.
  if (share_a_name(names_used(build::sequence({loop->step(), parts->first})), names_declared(loop->body())))
    return nullptr;

  const TypePtr type = parts->trips->type->bytes < 4 ? int_type() : assignable(parts->trips->type);
  const VariablePtr trip = build::variable(variant.local_name("trip"), type);
  Nodes statements{loop->start(), parts->before};
  NodePtr trips = duplicate(parts->trips);
  if (parts->trips_change) {
    const VariablePtr count = build::variable(variant.local_name("trips"), type);
    statements.push_back(build::declaration(count, trips));
    trips = build::value_of(count);
  }
  Nodes inside{parts->first, build::sequence(statements_of(loop->body()))};
  for (const NodePtr& step : comma_operands(loop->step()))
    if (!step->is(Kind::kEmpty)) inside.push_back(build::statement(step));
  statements.push_back(build::at(loop->line, build::counting_loop(trip, trips, build::block(inside))));
  statements.push_back(parts->after);
  return build::block(statements);
}

NodePtr without_bumps(const NodePtr& body, const NodePtr& loop) {
  const std::optional<CountedLoop> counted = as_counted_loop(loop);
  if (!counted || counted->step < 0 || !counted->start || constant_value(counted->start) != 0 ||
      loop->step()->is(Kind::kEmpty))
    return nullptr;
  const Inductions inductions(*counted, counted->counter->variable, Inductions::Counter::kStays);
  const std::vector<Inductions::Advance> updates = inductions.advance(build::constant(1));
  const bool is_hidden =
      std::ranges::count(effects_of(counted->body).declares, counted->counter->text, &Variable::name) > 0;
  if (updates.size() == 1 || is_hidden) return nullptr;

  std::set<const Node*> inside;
  visit(loop, [&](const NodePtr& node) { inside.insert(node.get()); });
  Variables used_later = effects_of(loop->condition()).reads;
  bool is_past = false;
  visit(body, [&](const NodePtr& node) {
    is_past |= node == loop;
    if (is_past && !inside.contains(node.get())) used_later.insert(node->variable.get());
  });
  for (const Inductions::Advance& update : std::span(updates).subspan(1)) {
    const Variable* bumped = root_variable(update.assignment->target());
    // An integer may wrap around where the product with a wider counter would not.
    if (!bumped->type->is_pointer() || used_later.contains(bumped) || is_carried(body, loop, bumped)) return nullptr;
  }
  return with_body(loop, build::block(inductions.body()));
}

}  // namespace autotune::rewriter
