#include "rewriter/normalize/narrow_counters.h"

#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// Null unless the loop is `for (NARROW k = CONSTANT; k < BOUND; ++k)`.
VariablePtr narrow_counter(const NodePtr& loop) {
  if (!loop->is(Kind::kFor) || !has_text(loop) || !can_take_apart(loop)) return nullptr;
  const Node& start = *loop->start();
  if (!start.is(Kind::kDeclaration) || start.children.size() != 1) return nullptr;
  const VariablePtr& counter = start[0]->variable;
  const Type& type = *counter->type;
  const Node& test = *without_parens(loop->condition());
  const Node& step = *without_parens(loop->step());
  const std::int64_t first = constant_value(start[0]->initial_value()).value_or(-1);
  const bool counts_up = step.is(Kind::kIncrement, "++") && writes(step, counter.get()) &&
                         (test.is(Kind::kBinary, "<") || test.is(Kind::kBinary, "<=")) &&
                         loaded_variable(test[0]) == counter.get() && first >= 0 && first < 128;
  if (type.kind != Type::Kind::kInteger || type.bytes >= 4 || type.is_enum || type.is_volatile ||
      !is_own(counter.get()) || !counts_up || !has_text(start[0]->initial_value()))
    return nullptr;
  // Once it has wrapped, a negative counter is past any unsigned bound.
  if (type.is_signed && !test[0]->type->is_signed) return nullptr;
  const Effects inside = effects_of(loop->body());
  const Effects bound = effects_of(test[1]);
  const bool only_bound_ends_it = !inside.breaks && !inside.returns && !(inside.traits & kUnknown);
  return only_bound_ends_it && bound.is_pure() && !bound.is_changed_by(inside) && !bound.reads.contains(counter.get())
             ? counter
             : nullptr;
}

bool is_always_converted(const NodePtr& loop, const Variable& counter) {
  const auto is_read = [&](const NodePtr& node) {
    const Node& read = *without_parens(node);
    return read.is(Kind::kLoad) && without_parens(read[0])->variable.get() == &counter;
  };
  const int converted = count_nodes(loop, [&](const Node& node) {
    return (node.is(Kind::kCast) && node.type->is_arithmetic() && node.type->bytes >= 4 && is_read(node[0])) ||
           (node.is(Kind::kSubscript) && is_read(node[1]));
  });
  // One is the step's.
  return count_nodes(loop, [&](const Node& node) {
           return node.is(Kind::kVariable) && node.variable.get() == &counter;
         }) == converted + 1;
}

NodePtr widened(const NodePtr& loop, const Variable& narrow) {
  auto wide = std::make_shared<Variable>(narrow);
  wide->type = int_type();
  const NodePtr changed = transform(loop, [&](const Node& was, const NodePtr& now) {
    if (was.is(Kind::kVariable) && was.variable.get() == &narrow) return with_variable(now, wide);
    const bool passes_it_on = was.is(Kind::kLoad) || was.is(Kind::kParen) || was.is(Kind::kIncrement);
    return passes_it_on && was.type->bytes < 4 && (*now)[0]->type == wide->type ? with_type(now, wide->type) : now;
  });
  const NodePtr start = build::declaration(wide, without_conversions((*loop->start())[0]->initial_value()));
  return build::at(loop->line, build::loop(start, changed->condition(), changed->step(), changed->body()));
}

}  // namespace

NodePtr with_wide_counters(const NodePtr& tree) {
  return transform(tree, [](const Node& /*was*/, const NodePtr& now) {
    const VariablePtr counter = narrow_counter(now);
    return counter && is_always_converted(now, *counter) ? widened(now, *counter) : now;
  });
}

}  // namespace autotune::rewriter
