// A loop may run over the whole of a dimension, under a guard, if its counter could not have left that dimension:
// each iteration is sure to use the counter as a subscript, and one past the end would be undefined. Where the
// subscript is used only under a condition, a second loop does what lies past the end.
#include <algorithm>
#include <optional>

#include "rewriter/analysis/array_uses.h"
#include "rewriter/analysis/counted_loop.h"
#include "rewriter/analysis/traffic.h"
#include "rewriter/rewrites/loops.h"
#include "rewriter/rewrites/registers.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// `array[counter + offset]`
struct CounterUse {
  std::size_t dimension;
  std::int64_t offset;
  bool is_certain;
};

std::optional<std::int64_t> offset_from(const Variable* counter, const NodePtr& subscript) {
  if (loaded_variable(subscript) == counter) return 0;
  const Node& sum = *without_conversions(subscript);
  if (!sum.is(Kind::kBinary, "+") && !sum.is(Kind::kBinary, "-")) return std::nullopt;
  const std::optional<std::int64_t> amount = literal_value(sum[1]);
  if (!amount || loaded_variable(sum[0]) != counter) return std::nullopt;
  return sum.text == "+" ? *amount : -*amount;
}

// Whether running `node` always evaluates `target`.
bool always_evaluates(const NodePtr& node, const NodePtr& target) {
  if (node == target) return true;
  if (node->is(Kind::kUnevaluated) || node->is(Kind::kSwitch) || node->is(Kind::kDo)) return false;
  const bool only_first = node->is(Kind::kIf) || node->is(Kind::kFor) || node->is(Kind::kConditional) ||
                          node->is(Kind::kBinary, "&&") || node->is(Kind::kBinary, "||");
  for (const NodePtr& child : node->children) {
    if (always_evaluates(child, target)) return true;
    const Effects effects = effects_of(child);
    if (only_first || effects.jumps() || (effects.traits & (kUnknown | kOutput))) break;
  }
  return false;
}

// Whether each read of the counter is in a loop that first sets it, so that no one sees where a loop left it.
bool is_set_before_each_read(const NodePtr& node, const Variable* counter) {
  if (node->is(Kind::kVariable)) return node->variable.get() != counter;
  const std::optional<CountedLoop> loop = as_counted_loop(node);
  if (loop && loop->start && loop->counter->variable.get() == counter)
    return is_set_before_each_read(loop->start, counter);
  return std::ranges::all_of(node->children,
                             [&](const NodePtr& child) { return is_set_before_each_read(child, counter); });
}

class Extender {
 public:
  Extender(const Variant& variant, const NodePtr& declarator)
      : variant_(variant), declarator_(declarator), analysis_(analyse(*variant.kernel->function, variant.body)) {}

  // Null where the loop stays as it is. Its accesses then become selects.
  NodePtr extend(const NodePtr& was, const NodePtr& now) const {
    const std::optional<CountedLoop> loop = as_counted_loop(now);
    const int number = analysis_.loop_number(*was);
    if (!loop || !loop->start || number < 0 ||
        is_fixed_by_unrolling(Index(analysis_.loops.at(number).counter), analysis_))
      return nullptr;
    const std::optional<CounterUse> use = best_use(*loop);
    if (!use || !can_extend(*was, *loop, *use)) return nullptr;
    const NodePtr extent = extent_of(use->dimension);
    if (!extent) return nullptr;

    const NodePtr low = build::constant(-use->offset);
    const NodePtr end = build::plus(extent, -use->offset);
    const NodePtr counter = build::load(loop->counter);
    const NodePtr start = build::converted(loop->start, loop->counter->type);
    const bool keeps_start = loop->step > 0 && literal_value(loop->start);
    Nodes guard{(*now)[1]};
    if (!keeps_start) guard.insert(guard.begin(), build::binary(counter, loop->step > 0 ? ">=" : "<=", start));

    const NodePtr whole = build::loop(
        keeps_start ? (*now)[0] : starting_at(*now, loop->step > 0 ? low : build::plus(extent, -use->offset - 1)),
        loop->step > 0 ? build::binary(counter, "<", end) : build::binary(counter, ">=", low),
        (*now)[2]->is(Kind::kEmpty) ? build::increment(loop->step > 0 ? "++" : "--", loop->counter) : (*now)[2],
        build::if_else(build::conjunction(guard), loop->body));
    const NodePtr unrolled = with_pragma(kUnroll, build::at(was->line, whole));
    if (use->is_certain) return unrolled;
    return build::sequence(
        {unrolled, with_role(duplicate(with_child(now, 0, starting_at(*now, end))), Role::kFallback)});
  }

 private:
  std::optional<CounterUse> best_use(const CountedLoop& loop) const {
    std::optional<CounterUse> best;
    for (const ElementUse& use : element_uses(loop.body, *declarator_->variable)) {
      const Nodes subscripts = subscripts_of(use.element);
      for (std::size_t dimension = 0; dimension < subscripts.size(); ++dimension) {
        const std::optional<std::int64_t> offset = offset_from(loop.counter->variable.get(), subscripts[dimension]);
        if (offset && !(best && best->is_certain))
          best = {dimension, *offset, always_evaluates(loop.body, use.element)};
      }
    }
    return best;
  }

  bool can_extend(const Node& was, const CountedLoop& loop, const CounterUse& use) const {
    const Variable* counter = loop.counter->variable.get();
    const Effects inside = effects_of(loop.body);
    const Effects start = effects_of(loop.start);
    const std::optional<std::int64_t> first = literal_value(loop.start);
    const bool is_hidden = std::ranges::any_of(variant_.kernel->function->hidden, [&](const Function::Hidden& hidden) {
      return !was.span || was.span.contains(hidden.span);
    });
    if (is_hidden || (inside.traits & kUnknown) || counter->hidden_use) return false;
    if (!was[0]->is(Kind::kDeclaration) && !is_set_before_each_read(variant_.body, counter)) return false;
    if (!use.is_certain) return loop.step > 0 && first && *first + use.offset <= 1 && !inside.breaks && use.offset <= 0;
    if (loop.step > 0 && first) return true;

    // The guard is tried on values that the loop never had, so a negative one must still compare as negative.
    const bool compares_plainly =
        counter->type->is_signed ? loop.test_type->is_signed : loop.step > 0 && use.offset <= 0;
    return compares_plainly && start.is_pure() && !start.reads.contains(counter) && !start.is_changed_by(inside);
  }

  // The dimension as the user wrote it, so that the loop follows a macro that sets it. Null if it cannot be moved.
  NodePtr extent_of(std::size_t dimension) const {
    const NodePtr original = find_node(variant_.kernel->function->body, [&](const Node& node) {
      return node.is(Kind::kDeclarator) && node.variable == declarator_->variable;
    });
    if (dimension + 1 >= original->children.size() || !has_text((*original)[dimension + 1])) return nullptr;
    const NodePtr& extent = without_conversions((*original)[dimension + 1]);
    const NodePtr shadow = find_node(variant_.body, [&](const Node& local) {
      return local.is(Kind::kDeclarator) && find_node(extent, [&](const Node& name) {
               return name.text == local.text && name.variable != local.variable;
             });
    });
    if (shadow || !has_text(extent)) return nullptr;
    return extent->type->is_signed ? extent : build::cast(int_type(), extent);
  }

  static NodePtr starting_at(const Node& loop, const NodePtr& value) {
    const NodePtr& setter = (*loop[0])[0];
    return with_child(loop[0], 0, with_child(setter, setter->is(Kind::kDeclarator) ? 0 : 1, value));
  }

  const Variant& variant_;
  const NodePtr& declarator_;
  Analysis analysis_;
};

}  // namespace

void extend_loops(Variant& variant, const NodePtr& declarator) {
  const Extender extender(variant, declarator);
  variant.body = transform_loops(variant.body, [&](const NodePtr& was, const NodePtr& now, const std::string&) {
    return extender.extend(was, now);
  });
}

}  // namespace autotune::rewriter
