#include "rewriter/rewrites/reuse/stage/loop.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/overlap_checks.h"
#include "rewriter/normalize/inductions.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/reuse/stage/operands.h"
#include "rewriter/rewrites/reuse/stage/tile.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using build::binary;

// An index that only a staged load used would draw a warning.
Nodes without_unused_declarations(Nodes statements) {
  for (std::size_t index = statements.size(); index-- > 0;) {
    const Node& statement = *statements[index];
    if (!statement.is(Kind::kDeclaration) || !statement.text.empty()) continue;
    const NodePtr rest =
        build::sequence({statements.begin() + static_cast<std::ptrdiff_t>(index) + 1, statements.end()});
    const bool is_unused = std::ranges::all_of(statement.children, [&](const NodePtr& declarator) {
      return effects_of(declarator->initial_value()).is_pure() && !declarator->variable->hidden_use &&
             !mention_of(rest, *declarator->variable);
    });
    if (is_unused) statements.erase(statements.begin() + static_cast<std::ptrdiff_t>(index));
  }
  return statements;
}

class LoopTiler {
 public:
  LoopTiler(Variant& variant, const Analysis& analysis, const SteadyVariables& steady, const StagedLoop& staged,
            const CountedLoop& counted, const Activity& activity)
      : analysis_(analysis),
        loop_(*staged.loop),
        number_(analysis.loop_number(loop_)),
        counted_(counted),
        activity_(activity),
        setting_{.variant = variant,
                 .steady = steady,
                 .activity = activity,
                 .depth = variant.constant("tile_depth", staged.depth, int_type()),
                 .ahead = build::variable(variant.local_name("ahead"), int_type()),
                 .steps = build::variable(variant.local_name("steps"), int_type()),
                 .part = build::variable(variant.local_name("part"), int_type()),
                 .owner = build::variable(variant.local_name("owner"), int_type()),
                 .step = build::variable(variant.local_name("step"), int_type())},
        inductions_(counted, setting_.ahead) {
    setting_.uniform = {counted.counter->variable.get(), setting_.ahead.get()};
  }

  NodePtr tile() {
    NodePtr step;
    Nodes guarded_steps;
    for (const Inductions::Advance& each : inductions_.advance(setting_.depth)) {
      if (each.guard) {
        guarded_steps.push_back(each.statement());
      } else {
        step = step ? binary(step, ",", each.assignment) : each.assignment;
      }
    }
    const NodePtr last = build::sequence(guarded_steps);
    const NodePtr header = build::loop(loop_.start(), loop_.condition(), step, build::empty());
    if (!analysis_.loops.at(number_).condition.dependence().is_same_in_launch() ||
        overlap(effects_of(build::sequence({loop_.start(), loop_.condition()})).reads, activity_.unset))
      refuse(loop_.line, "the loop does not run equally long in all threads");
    const Effects start = effects_of(loop_.start());
    if (!activity_.terms.empty() && (overlap(effects_of(build::sequence({header, last})).writes, activity_.exposed) ||
                                     start.touches_memory() || start.traits))
      refuse(loop_.line, "threads that skip the loop cannot run its header");

    make_tiles();
    NodePtr tiled = build::at(loop_.line, with_body(header, build::block({count_steps(), one_tile(), last})));
    if (const NodePtr active = activity_.condition()) {
      tiled = build::if_else(in_any_thread(active), build::block({tiled}));
    } else if (may_follow_a_store()) {
      tiled = build::sequence({barrier(), tiled});
    }
    const std::string note = fmt::format(
        "The block moves the operands of `{}` iterations at a time through shared memory.", setting_.depth->text);
    return build::sequence({build::comment(note), build::sequence(declarations_), tiled});
  }

 private:
  // An access of the loop's body, and its object as it can be evaluated at the start of a tile, or null.
  struct Operand {
    const Access* access;
    NodePtr now;
    NodePtr object;
  };

  std::vector<Operand> find_operands() const {
    Definitions definitions(effects_of(build::sequence(inductions_.body())).writes);
    std::vector<Operand> operands;
    for (const NodePtr& statement : inductions_.body()) {
      for (const Access& access : analysis_.accesses) {
        const NodePtr now = access.is_direct && access.is_in_loop(number_) ? inductions_.now(*access.object) : nullptr;
        if (!now || !contains(statement, now)) continue;
        NodePtr object = has_text(now) ? definitions.inside(statement).at_start(now) : nullptr;
        // As in `__ldg(&x[i])`, whose text has only the pointer.
        if (object && is_unwritten_dereference(*object)) object = build::object_at((*object)[0]);
        const bool is_usable = object && !overlap(effects_of(object).reads, activity_.unset) && is_harmless(object);
        operands.push_back({&access, now, is_usable ? object : nullptr});
      }
      definitions.pass(statement);
    }
    return operands;
  }

  void make_tiles() {
    const std::vector<const Access*> stageable =
        stageable_accesses(analysis_, number_, setting_.variant.tuned_block().value_or(Dim3{}));
    const std::vector<Operand> operands = find_operands();
    // Accesses share a tile only if they are spelled alike: equal polynomials may wrap around differently.
    std::vector<std::vector<const Operand*>> groups;
    for (const Operand& operand : operands) {
      if (!operand.object || std::ranges::count(stageable, operand.access) == 0) continue;
      const auto group = std::ranges::find_if(
          groups, [&](const auto& each) { return same_expression(each[0]->object, operand.object); });
      (group == groups.end() ? groups.emplace_back() : *group).push_back(&operand);
    }
    for (const auto& group : groups) stage(group);
    if (staged_.empty()) refuse(loop_.line, "no thread can load an operand of this loop for another");
    check_overlaps(operands);
  }

  void stage(const std::vector<const Operand*>& group) {
    const Operand& first = *group[0];
    const std::optional<Tile> tile = make_tile(setting_, *first.access, counter(), first.object);
    if (!tile) return;
    declarations_.push_back(tile->declaration);
    if (std::ranges::any_of(group, [](const Operand* each) { return each->access->reads; })) {
      fetches_.push_back(tile->fetch);
      fills_.push_back(tile->fill);
    }
    if (std::ranges::any_of(group, [](const Operand* each) { return each->access->writes; }))
      flushes_.push_back(tile->flush);
    for (const Operand* each : group) {
      replaced_[each->now.get()] = duplicate(tile->element);
      staged_[each->access] = first.access;
    }
  }

  // Within a tile, staged loads move before the thread's other accesses, and staged stores after them. Those of other
  // threads have no order to keep.
  void check_overlaps(const std::vector<Operand>& operands) {
    const auto range = [&](const Access& access) {
      const auto operand = std::ranges::find(operands, &access, &Operand::access);
      const std::optional<std::int64_t> stride = access.address.stride(counter());
      if (operand == operands.end() || !operand->object || !has_own_bytes(*operand->object) || !stride || *stride < 0)
        refuse(access.line, fmt::format("the access to '{}' may overlap one that is staged", name_of(access)));
      const auto at = [&](const NodePtr& ahead) {
        return build::address(substitute(operand->object, setting_.ahead.get(), ahead));
      };
      return AddressRange{at(build::constant(0)), at(build::plus(build::value_of(setting_.steps), -1))};
    };
    std::set<std::pair<const Access*, const Access*>> checked;
    for (const auto& [mine, tile] : staged_) {
      for (const Access& other : analysis_.accesses) {
        const Access* theirs = staged_.contains(&other) ? staged_.at(&other) : &other;
        if (!other.is_in_loop(number_) || !may_conflict(*mine, other) || tile == theirs ||
            !checked.insert(std::minmax(tile, theirs)).second)
          continue;
        const AddressRange one = range(*mine);
        const AddressRange two = range(other);
        // An index that wraps around leaves the range between its ends.
        apart_.insert(apart_.end(), {binary(one.first, "<=", one.last), binary(two.first, "<=", two.last),
                                     are_apart(setting_.variant, one, two)});
      }
    }
  }

  const Atom* counter() const { return analysis_.loops.at(number_).counter; }

  // Another thread must not fetch an operand before its owner has written it.
  bool may_follow_a_store() const {
    const auto first =
        std::ranges::find_if(analysis_.accesses, [&](const Access& access) { return access.is_in_loop(number_); });
    const bool repeats =
        std::ranges::any_of(analysis_.loops.at(number_).context, [](const Control& each) { return each.loop >= 0; });
    return std::any_of(analysis_.accesses.begin(), repeats ? analysis_.accesses.end() : first,
                       [](const Access& access) { return access.writes && access.space != Space::kLocal; });
  }

  // In 64 bits without a sign, where no range of a counter overflows.
  NodePtr count_steps() const {
    const auto wide = [&](const NodePtr& value) {
      return build::cast(size_type(), build::converted(duplicate(value), counted_.test_type));
    };
    const VariablePtr left = build::variable(setting_.variant.local_name("left"), size_type());
    const NodePtr distance = binary(wide(counted_.bound), "-", wide(build::load(counted_.counter)));
    const NodePtr is_short = binary(build::value_of(left), "<", setting_.depth);
    return build::sequence(
        {build::declaration(left, build::plus(distance, counted_.test == "<" ? 0 : 1)),
         build::declaration(setting_.steps, build::conditional(is_short, build::cast(int_type(), build::value_of(left)),
                                                               setting_.depth))});
  }

  // Whether the threads that the original leaves out may go through the body too, on zeros, with no trace.
  bool needs_no_mask(const NodePtr& body) const {
    const auto is_inside = [&](const std::vector<Control>& context) {
      return std::ranges::find(context, number_, &Control::loop);
    };
    for (const Access& access : analysis_.accesses) {
      if (!access.is_in_loop(number_) || staged_.contains(&access)) continue;
      const bool is_alike = std::all_of(is_inside(access.context), access.context.end(), [](const Control& control) {
        return control.condition.dependence().is_same_in_launch();
      });
      if (!is_alike || !access.address.dependence().is_same_in_launch()) return false;
    }
    for (const auto& [number, inner] : analysis_.loops)
      if (is_inside(inner.context) != inner.context.end() && !inner.condition.dependence().is_same_in_launch())
        return false;
    const Effects effects = effects_of(body);
    const bool divides = nullptr != find_node_or_in_callees(body, [](const Node& node) {
                           return node.is_division() && node[1]->type->is_integral() &&
                                  !without_conversions(node[1])->is(Kind::kConstant);
                         });
    const bool has_other_use = std::ranges::any_of(analysis_.accesses, [&](const Access& access) {
      return access.is_in_loop(number_) && !staged_.contains(&access);
    });
    const bool has_other_store = std::ranges::any_of(analysis_.accesses, [&](const Access& access) {
      const bool is_by_name = access.space == Space::kLocal && access.is_direct && root_variable(access.object);
      return access.writes && !is_by_name && access.is_in_loop(number_) && !staged_.contains(&access);
    });
    return !divides && !fetches_texture(body) && !has_other_store && effects.traits == 0 &&
           !overlap(effects.writes, activity_.exposed) &&
           !((has_other_use || find_node(body, &Node::is_loop)) && overlap(effects.reads, activity_.unset));
  }

  NodePtr iterations(const NodePtr& count, const NodePtr& body, const std::string& pragma = "") const {
    return duplicate(with_pragma(pragma, build::at(loop_.line, build::counting_loop(setting_.ahead, count, body))));
  }

  NodePtr one_tile() const {
    const NodePtr original = build::sequence(inductions_.body());
    const NodePtr body = build::body(without_unused_declarations(build::with_elements(original, replaced_)->children));
    const NodePtr steps = build::value_of(setting_.steps);
    const auto masked = [&](const NodePtr& loop) { return needs_no_mask(body) ? loop : activity_.masked({loop}); };
    const NodePtr partial = masked(iterations(steps, body));
    const NodePtr whole = masked(iterations(setting_.depth, body, kUnroll));
    const NodePtr is_last = binary(steps, "<", setting_.depth);
    Nodes leave;
    for (const Inductions::Advance& each : inductions_.advance(steps))
      if (!effects_of(loop_.start()).declares.contains(root_variable(each.assignment->target())))
        leave.push_back(each.statement());
    leave.push_back(build::jump(Kind::kBreak));

    const NodePtr load = build::sequence({build::sequence(fetches_), barrier(), build::sequence(fills_), barrier()});
    if (flushes_.empty() && apart_.empty())
      return build::sequence({load, build::if_else(is_last, build::block({partial, build::sequence(leave)})), whole});

    NodePtr work =
        build::sequence({fetches_.empty() ? build::empty() : load, build::if_else(duplicate(is_last), partial, whole),
                         barrier(), build::sequence(flushes_), barrier()});
    if (!apart_.empty()) {
      const NodePtr unstaged =
          activity_.masked({with_role(iterations(steps, build::body({original})), Role::kFallback)});
      work = build::if_else(in_every_thread(duplicate(activity_.implies(build::conjunction(apart_)))),
                            build::block({work}), with_role(build::block({unstaged}), Role::kFallback));
    }
    return build::sequence({work, build::if_else(is_last, build::body(leave))});
  }

  const Analysis& analysis_;
  const Node& loop_;
  int number_;
  const CountedLoop& counted_;
  const Activity& activity_;
  TileSetting setting_;
  Inductions inductions_;

  Nodes declarations_;
  Nodes fetches_;
  Nodes fills_;
  Nodes flushes_;
  Nodes apart_;                                    // conditions
  std::map<const Access*, const Access*> staged_;  // each with the first access to its tile
  std::map<const Node*, NodePtr> replaced_;
};

}  // namespace

NodePtr tiled_loop(Variant& variant, const Analysis& analysis, const SteadyVariables& steady, const StagedLoop& staged,
                   const Activity& activity) {
  const Line& line = staged.loop->line;
  const std::optional<CountedLoop> counted = as_counted_loop(staged.loop);
  if (!counted || counted->step != 1) refuse(line, "the loop does not count up by one to a bound that stays the same");
  if (effects_of(counted->body).jumps()) refuse(line, "the loop may skip or end before the loads of a later iteration");
  refuse_hidden_use(*counted->counter->variable);
  refuse_statics(counted->body);
  return LoopTiler(variant, analysis, steady, staged, *counted, activity).tile();
}

}  // namespace autotune::rewriter
