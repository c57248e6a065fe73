// A loop may run over the whole of a dimension, under a guard, if an iteration outside that dimension could do nothing:
// it would use the counter as a subscript, which is undefined, or else have no effect. Otherwise a second loop does
// what lies past the end.
#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "rewriter/analysis/extent_scope.h"
#include "rewriter/analysis/loops/counted_loop.h"
#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/model/traffic.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/storage/registers/registers.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// `array[counter + offset]`
struct CounterUse {
  std::size_t dimension;
  std::int64_t offset;
  bool is_confining;  // iterations outside the dimension can be left out
};

std::optional<std::int64_t> offset_from(const Variable* counter, const NodePtr& subscript) {
  if (loaded_variable(subscript) == counter) return 0;
  const Node& sum = *without_conversions(subscript);
  if (!sum.is(Kind::kBinary, "+") && !sum.is(Kind::kBinary, "-")) return std::nullopt;
  const std::optional<std::int64_t> amount = constant_value(sum[1]);
  if (!amount || loaded_variable(sum[0]) != counter) return std::nullopt;
  return sum.text == "+" ? *amount : -*amount;
}

using Targets = std::set<const Node*>;

// Whether running `node` always evaluates one of the targets.
bool always_evaluates(const NodePtr& node, const Targets& targets) {
  if (targets.contains(node.get())) return true;
  if (node->is(Kind::kUnevaluated) || node->is(Kind::kSwitch) || node->is(Kind::kDo)) return false;
  // An assert() is not in every build.
  if (node->is(Kind::kExpression) && (effects_of(node).traits & kOutput) && !can_take_apart((*node)[0])) return false;
  const bool only_first = node->is(Kind::kIf) || node->is(Kind::kFor) || node->may_skip_operand();
  for (const NodePtr& child : node->children) {
    if (always_evaluates(child, targets)) return true;
    const Effects effects = effects_of(child);
    if (only_first || effects.jumps() || (effects.traits & (kUnknown | kOutput))) break;
  }
  return false;
}

// Whether a run of `node` that evaluates none of the targets changes nothing but `locals`.
bool is_idle_without(const NodePtr& node, const Targets& targets, const Variables& locals) {
  if (always_evaluates(node, targets)) return true;
  const bool is_list = node->has_statement_list();
  if (is_list || node->is(Kind::kIf) || node->is(Kind::kFor) || node->is(Kind::kPragma) || node->is(Kind::kCopies)) {
    for (const NodePtr& child : node->children) {
      if (is_list && always_evaluates(child, targets)) return true;
      if (!is_idle_without(child, targets, locals)) return false;
    }
    return true;
  }
  const Effects effects = effects_of(node);
  return std::ranges::includes(locals, effects.writes) && !effects.writes_memory && effects.traits == 0 &&
         !effects.returns && !effects.breaks;
}

// Whether a switch outside the statement can jump into it.
bool has_open_case(const NodePtr& node) {
  return node->is(Kind::kCase) || (!node->is(Kind::kSwitch) && std::ranges::any_of(node->children, has_open_case));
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
  Extender(const ArrayScope& scope, const NodePtr& body)
      : scope_(scope), body_(body), analysis_(analyse(scope.function, body)) {}

  // Null where the loop stays as it is. Its accesses then become selects.
  NodePtr extend(const NodePtr& was, const NodePtr& now) const {
    const std::optional<CountedLoop> loop = as_counted_loop(now);
    const int number = analysis_.loop_number(*was);
    if (!loop || !loop->start || number < 0 ||
        is_fixed_by_unrolling(Index(analysis_.loops.at(number).counter), analysis_))
      return nullptr;
    const std::optional<CounterUse> use = best_use(*loop);
    if (!use || !can_extend(*was, *loop, *use)) return nullptr;
    const NodePtr extent = scope_.extents[use->dimension];
    if (!extent || is_extent_redefined(scope_.function, scope_.owner, extent, was->line)) return nullptr;

    const NodePtr low = build::constant(-use->offset);
    const NodePtr end = build::plus(extent, -use->offset);
    const NodePtr counter = build::load(loop->counter);
    const NodePtr start = build::converted(loop->start, loop->counter->type);
    const bool keeps_start = loop->step > 0 && literal_value(loop->start);
    const std::optional<std::int64_t> bound = literal_value(loop->bound);
    const bool keeps_bound = loop->step < 0 && bound && *bound + (loop->test == ">") == -use->offset;
    Nodes guard;
    if (!keeps_start) guard.push_back(build::binary(counter, loop->step > 0 ? ">=" : "<=", start));
    if (!keeps_bound) guard.push_back(now->condition());

    const NodePtr whole = build::loop(
        keeps_start ? now->start() : starting_at(*now, loop->step > 0 ? low : build::plus(extent, -use->offset - 1)),
        loop->step > 0 ? build::binary(counter, "<", end) : build::binary(counter, ">=", low),
        now->step()->is(Kind::kEmpty) ? build::increment(loop->step > 0 ? "++" : "--", loop->counter) : now->step(),
        build::if_else(build::conjunction(guard), loop->body));
    NodePtr unrolled = with_pragma(kUnroll, build::at(was->line, whole));
    if (use->is_confining) return unrolled;
    return build::sequence(
        {unrolled, with_role(duplicate(with_child(now, 0, starting_at(*now, end))), Role::kFallback)});
  }

 private:
  std::optional<CounterUse> best_use(const CountedLoop& loop) const {
    std::map<std::pair<std::size_t, std::int64_t>, Targets> by_shape;
    for (const ElementUse& use : direct_uses(loop.body, scope_.array)) {
      const Nodes subscripts = subscripts_of(use.element);
      for (std::size_t dimension = 0; dimension < subscripts.size(); ++dimension) {
        if (const std::optional<std::int64_t> offset = offset_from(loop.counter->variable.get(), subscripts[dimension]))
          by_shape[{dimension, *offset}].insert(use.element.get());
      }
    }
    const Variables locals = effects_of(loop.body).declares;
    std::optional<CounterUse> best;
    for (const auto& [shape, targets] : by_shape) {
      const CounterUse use{shape.first, shape.second, is_idle_without(loop.body, targets, locals)};
      const auto merit = [](const CounterUse& each) { return std::pair(each.is_confining, each.offset == 0); };
      if (!best || merit(use) > merit(*best)) best = use;
    }
    return best;
  }

  // Whether the loop holds a directive, or the array's extent may mean something else there.
  bool is_hidden(const Node& loop) const {
    return std::ranges::any_of(scope_.function.hidden, [&](const Function::Hidden& hidden) {
      const bool redefines = hidden.keyword == "undef" && hidden.span.begin < loop.span.begin;
      return !loop.span || loop.span.contains(hidden.span) || redefines;
    });
  }

  bool can_extend(const Node& was, const CountedLoop& loop, const CounterUse& use) const {
    const Variable* counter = loop.counter->variable.get();
    const Effects inside = effects_of(loop.body);
    const Effects start = effects_of(loop.start);
    const std::optional<std::int64_t> first = literal_value(loop.start);  // only such a start is kept
    if (is_hidden(was) || (inside.traits & kUnknown) || counter->hidden_use || has_open_case(loop.body)) return false;
    // The names in its extent may not be declared yet at the loop's header.
    if (inside.declares.contains(&scope_.owner)) return false;
    if (!was[0]->is(Kind::kDeclaration) && !is_set_before_each_read(body_, counter)) return false;
    if (!use.is_confining) {
      // The second loop would have its own copy of a static or shared variable.
      const auto is_private = [](const Variable* variable) { return variable->storage == Storage::kPrivate; };
      return loop.step > 0 && first && *first + use.offset <= 1 && !inside.breaks && use.offset <= 0 &&
             std::ranges::all_of(inside.declares, is_private);
    }
    if (loop.step > 0 && first) return true;

    // Threads that start at different values would meet in different copies of the unrolled body.
    if (inside.traits & (kBarrier | kWarpExchange)) return false;
    // The guard is tried on values that the loop never had, so a negative one must still compare as negative, and an
    // unsigned counter must stop before it wraps.
    const bool compares_plainly =
        counter->type->is_signed ? loop.test_type->is_signed : use.offset <= (loop.step > 0 ? 0 : -1);
    return compares_plainly && start.is_pure() && !start.reads.contains(counter) && !start.is_changed_by(inside);
  }

  static NodePtr starting_at(const Node& loop, const NodePtr& value) {
    const NodePtr& setter = (*loop.start())[0];
    if (!setter->is(Kind::kDeclarator)) return with_child(loop.start(), 0, with_child(setter, 1, value));
    const bool is_deduced = loop.start()->span && loop.start()->span.text().find("auto") != std::string_view::npos;
    return with_child(loop.start(), 0, with_child(setter, 0, is_deduced ? build::cast(setter->type, value) : value));
  }

  const ArrayScope& scope_;
  const NodePtr& body_;
  Analysis analysis_;
};

}  // namespace

NodePtr extend_loops(const ArrayScope& scope, const NodePtr& body) {
  const Extender extender(scope, body);
  return transform_loops(
      body, [&](const NodePtr& was, const NodePtr& now, const std::string&) { return extender.extend(was, now); });
}

}  // namespace autotune::rewriter
