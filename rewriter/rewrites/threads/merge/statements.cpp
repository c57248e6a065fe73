#include "rewriter/rewrites/threads/merge/statements.h"

#include <algorithm>
#include <span>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/names.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/threads/merge/conditions.h"
#include "rewriter/rewrites/threads/merge/predication.h"
#include "rewriter/rewrites/threads/merge/shared_arrays.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Statements = std::span<const NodePtr>;

bool is_comment(const NodePtr& statement) { return statement->is(Kind::kComment); }

bool has_barrier(const NodePtr& statement) { return find_trait(statement, kBarrier) != nullptr; }

NodePtr braced(const NodePtr& sequence) {
  return sequence->children.size() == 1 && (*sequence)[0]->is(Kind::kBlock) ? (*sequence)[0] : build::block({sequence});
}

// What comes before a final return, or nothing if the statement does not end in one.
std::optional<Nodes> before_return(const NodePtr& statement) {
  Nodes statements = without_comments(statements_of(statement));
  if (statements.empty() || !statements.back()->is(Kind::kReturn) || !statements.back()->children.empty())
    return std::nullopt;
  statements.pop_back();
  return statements;
}

// `threadIdx.x == 0` never holds for all copies.
bool demands_equality(const NodePtr& condition) {
  const Node& test = *without_conversions(condition);
  return test.is(Kind::kBinary, "==") ||
         (test.is(Kind::kBinary, "&&") && std::ranges::any_of(test.children, demands_equality));
}

struct Scope : Presence {
  bool is_tail = false;       // the kernel ends after the statement
  bool has_returned = false;  // the flag also tells which copies have

  Scope inner() const { return {*this, false, has_returned}; }
  Scope with_all() const { return {{true, nullptr}, is_tail}; }
};

// Each function gives null for a statement that would have to run copy by copy but jumps out of itself. The loop
// around it, or the rest of the kernel, then runs copy by copy instead.
class Merger {
 public:
  Merger(Variant& variant, const NodePtr& body, const NodePtr& logical, const Copies& copies)
      : is_hampered_(variant.is_hampered),
        block_(variant.tuned_block().value_or(Dim3{})),
        has_one_thread_(variant.tuned_block() == Dim3{}),
        per_copy_(variant, copies),
        predication_(variant, per_copy_),
        conditions_(variant, body, logical) {}

  NodePtr merge_kernel(const NodePtr& body) {
    visit(body, [&](const NodePtr& node) {
      const Variable* variable = node->variable.get();
      if (!variable || !variable->escaped || variable->storage != Storage::kPrivate) return;
      // No pointer changes a constant, and an array's size may need it to stay one.
      if (!variable->type->is_const || !variable->type->is_arithmetic()) per_copy_.add(*variable, per_copy_.all_axes());
    });
    add_escaped_shared(per_copy_, body);
    for (;;) {
      const std::map<const Variable*, CopyAxes> known = per_copy_.variables();
      const NodePtr merged = merge_list(statements_of(body), {.is_tail = true});
      if (per_copy_.variables() == known)
        return with_shared_copies(per_copy_, build::sequence({per_copy_.copy_parameters(), merged}));
    }
  }

 private:
  bool differs(const NodePtr& node) const { return per_copy_.axes_of(node) != 0; }

  // Whether each copy that is here would do the same, and the others will not notice.
  bool is_single(const NodePtr& statement, const Scope& scope) const {
    if (differs(statement) || find_node(statement, is_vote)) return false;

    return !scope.flag || !effects_of(statement).writes_memory || !find_node(statement, &Node::names_shared);
  }

  NodePtr merge_list(const Nodes& nested, const Scope& scope) {
    const Nodes flat = build::sequence(nested)->children;
    const Statements statements(flat);
    Nodes merged;
    for (std::size_t index = 0; index < statements.size(); ++index) {
      if (!per_copy_.can_declare(statements[index])) {
        is_hampered_ |= !statements[index]->is(Kind::kDeclaration);
        // The rest of its scope runs copy by copy, so that one variable serves each in turn.
        const Nodes rest(flat.begin() + static_cast<std::ptrdiff_t>(index), flat.end());
        if (!scope.is_tail && effects_of(build::sequence(rest)).jumps()) return nullptr;
        merged.push_back(in_turn(rest, scope));
        break;
      }
      const bool is_last = std::ranges::all_of(statements.subspan(index + 1), is_comment);
      const NodePtr result = merge(statements[index], is_last ? scope : scope.inner());
      if (!result && !scope.is_tail) return nullptr;
      merged.push_back(result ? result : merge_rest_of_kernel(statements.subspan(index), scope));
      if (!result) break;
    }
    return build::sequence(merged);
  }

  NodePtr in_turn(const Nodes& statements, const Scope& scope) {
    // A lane whose copy has returned would go on to the next copy's exchange, while the others are at this one's.
    const NodePtr all = build::sequence(statements);
    if (effects_of(all).returns) refuse_traits(all, kNeedsWholeWarp, "follows a return that only some threads take");
    return predication_.run(statements, scope);
  }

  // The first statement returns for some copies only.
  NodePtr merge_rest_of_kernel(Statements statements, const Scope& scope) {
    const Node& first = *statements[0];
    const Nodes all(statements.begin(), statements.end());
    const Nodes rest(statements.begin() + 1, statements.end());
    const bool is_plain_if =
        first.is(Kind::kIf) && first.else_side()->is(Kind::kEmpty) && can_take_apart(statements[0]);
    const std::optional<Nodes> last_words = is_plain_if ? before_return(first.then_side()) : std::nullopt;
    if (!last_words) return in_turn(all, scope);
    const NodePtr goes_on = build::negation(first.condition());

    if (!has_barrier(build::sequence(rest)) && !find_trait(build::sequence(rest), kNeedsWholeWarp)) {
      const NodePtr each_alone = in_turn(all, scope);
      return can_guard(first, goes_on) ? two_paths(goes_on, merge_list(rest, scope.with_all()), each_alone, scope)
                                       : each_alone;
    }
    if (!effects_of(first.condition()).is_pure() || effects_of(build::sequence(*last_words)).jumps())
      return in_turn(all, scope);
    if (!conditions_.of(first).is_same_in_warp(block_.x))
      refuse_traits(build::sequence(rest), kNeedsWholeWarp, "follows a return that only some threads take");
    if (!conditions_.of(first).is_same_in_block())
      refuse_traits(build::sequence(rest), kOwnBlock, "follows a return that only some threads take");
    const VariablePtr flag = predication_.variable_for(first, "goes_on", bool_type());
    const NodePtr set = predication_.set_flag(flag, goes_on, scope);
    const NodePtr has_left = build::negation(build::value_of(flag));
    const bool parts_threads = scope.has_returned || !conditions_.of(first).is_same_in_block();
    NodePtr with_flags = build::sequence(
        {per_copy_.array_declaration(flag, build::empty()), set,
         last_words->empty() ? build::empty() : in_turn({build::if_else(has_left, build::block(*last_words))}, scope),
         build::if_else(build::negation(any_with(flag)), build::jump(Kind::kReturn)),
         merge_list(rest, {{scope.is_in_grid, flag}, true, parts_threads})});
    // The only thread of a block cannot part from others, so it may have a second path with barriers.
    const bool is_alone = has_one_thread_ && !scope.flag && !find_node(build::sequence(rest), &Node::declares_static) &&
                          !find_trait(build::sequence(rest), kNeedsWholeWarp);
    if (!is_alone || !can_guard(first, goes_on)) return with_flags;
    return two_paths(goes_on, merge_list(rest, scope.with_all()), duplicate(with_flags), scope);
  }

  NodePtr any_with(const VariablePtr& flag) {
    return predication_.holds_for_any(build::value_of(flag), {.is_in_grid = true});
  }

  NodePtr merge(const NodePtr& statement, const Scope& scope) {
    const Node& node = *statement;
    const bool is_shared = node.is(Kind::kDeclaration) && node[0]->variable->storage == Storage::kShared;
    if (is_shared || is_barrier(node) || is_single(statement, scope)) return statement;
    if (node.role == Role::kFallback && !effects_of(statement).jumps())
      return with_role(in_turn({statement}, scope), Role::kFallback);
    if (node.is(Kind::kDeclaration)) return predication_.declare(statement, scope);
    if (node.is(Kind::kExpression)) return predication_.run_expression(statement, scope);
    NodePtr merged;
    if (can_take_apart(statement)) {
      if (node.is(Kind::kBlock)) merged = merge_body(statement, scope);
      if (node.is(Kind::kIf)) merged = merge_branch(statement, scope);
      if (node.is_loop()) merged = merge_loop(statement, "", scope);
      if (node.is(Kind::kPragma) && node[0]->is_loop() && can_take_apart(node[0]))
        merged = merge_loop(node[0], node.text, scope);
    }
    if (merged) return merged;
    is_hampered_ |= !can_take_apart(statement) || (node.is(Kind::kSequence) && node.parsed);
    return effects_of(statement).jumps() ? nullptr : in_turn({statement}, scope);
  }

  NodePtr merge_body(const NodePtr& body, const Scope& scope) {
    if (is_single(body, scope)) return body;
    const NodePtr merged = merge_list(statements_of(body), scope);
    if (!merged) return nullptr;
    return with_role(braced(merged), body->role);
  }

  // A branch's or loop's condition for all copies together, or null if they may not agree.
  NodePtr common_condition(const Node& statement, const NodePtr& condition, const Scope& scope) {
    if (is_vote(*condition)) {
      const NodePtr& own = (*condition)[0];
      return with_child(condition, 0,
                        is_unanimous_vote(*condition) ? predication_.holds_for_present(own, scope)
                                                      : predication_.holds_for_any(own, scope));
    }
    if (has_barrier(condition)) return nullptr;
    if (!differs(condition)) return condition;
    // `for (int a = first; a < first + n; ...)` mentions what differs, but ends at once for all.
    const Node& test = *without_parens(condition);
    if (scope.flag || !test.is(Kind::kBinary) || !effects_of(condition).is_pure() || !test[0]->type->is_signed ||
        !conditions_.compares_alike(statement))
      return nullptr;
    NodePtr of_first = per_copy_.indexed(condition);
    for (const CopyAxis& copy : per_copy_.copies())
      of_first = substitute(of_first, copy.counter.get(), build::constant(0));
    return of_first;
  }

  NodePtr merge_branch(const NodePtr& branch, const Scope& scope) {
    const Node& node = *branch;
    if (const NodePtr condition = common_condition(node, node.condition(), scope)) {
      const NodePtr then = merge_body(node.then_side(), scope);
      const NodePtr otherwise = node.else_side()->role == Role::kFallback ? merge(node.else_side(), scope)
                                                                          : merge_body(node.else_side(), scope);
      return then && otherwise ? build::if_else(condition, then, otherwise) : nullptr;
    }
    if (has_barrier(branch)) return flagged_branch(node, scope);
    const bool then_works = effects_of(node.then_side()).touches_memory();
    const NodePtr condition = then_works ? node.condition() : build::negation(node.condition());
    const NodePtr& usual = node[then_works ? 1 : 2];
    if ((effects_of(branch).jumps() && !scope.is_tail) || !effects_of(usual).touches_memory() ||
        !can_guard(node, condition))
      return nullptr;
    return two_paths(condition, merge_list(statements_of(usual), scope.with_all()), in_turn({branch}, scope), scope);
  }

  // Code with a barrier that only some copies enter. All threads of a block agree on whether any does.
  NodePtr flagged(const NodePtr& region, const VariablePtr& flag, const Scope& scope) {
    const Effects effects = effects_of(region);
    if (effects.jumps() || (scope.has_returned && has_barrier(region))) return nullptr;
    for (const Variable* variable : effects.writes)
      if (!effects.declares.contains(variable)) per_copy_.add(*variable, per_copy_.axes_of(build::name(flag)));
    return merge_list(statements_of(region), {{scope.is_in_grid, flag}});
  }

  NodePtr flagged_branch(const Node& branch, const Scope& scope) {
    if (!effects_of(branch.condition()).is_pure()) return nullptr;
    Nodes flags;
    Nodes sides;
    for (const std::size_t side : {1, 2}) {
      if (branch[side]->is(Kind::kEmpty)) continue;
      const VariablePtr flag =
          predication_.variable_for(side == 1 ? branch : *branch.condition(), "enters", bool_type());
      const NodePtr set =
          predication_.set_flag(flag, side == 1 ? branch.condition() : build::negation(branch.condition()), scope);
      const NodePtr merged = flagged(branch[side], flag, scope);
      if (!merged) return nullptr;
      flags.insert(flags.end(), {per_copy_.array_declaration(flag, build::empty()), set});
      sides.push_back(build::if_else(any_with(flag), build::block({merged})));
    }
    return build::sequence({build::sequence(flags), build::sequence(sides)});
  }

  NodePtr flagged_loop(const Node& loop, const Scope& scope) {
    if (!effects_of(loop.condition()).is_pure()) return nullptr;
    const VariablePtr flag = predication_.variable_for(loop, "repeats", bool_type());
    const NodePtr start = merge(loop.start(), scope);
    const NodePtr first_test = predication_.set_flag(flag, loop.condition(), scope);
    const NodePtr step = loop.step()->is(Kind::kEmpty) ? loop.step() : build::statement(loop.step());
    const NodePtr body = flagged(
        build::block({loop.body()->is(Kind::kBlock) ? loop.body() : build::block({loop.body()}), step}), flag, scope);
    if (!body) return nullptr;
    const NodePtr next_test = predication_.set_flag(flag, loop.condition(), {scope.is_in_grid, flag});
    return build::block({start, per_copy_.array_declaration(flag, build::empty()), first_test,
                         build::loop(build::empty(), any_with(flag), build::empty(), build::block({body, next_test}))});
  }

  NodePtr merge_loop(const NodePtr& loop, const std::string& pragma, const Scope& outer) {
    const Node& node = *loop;
    const Scope scope = outer.inner();
    if (node.is(Kind::kDo)) {
      const NodePtr body =
          differs(node.condition()) || has_barrier(node.condition()) ? nullptr : merge_body(node.body(), scope);
      return body ? with_pragma(pragma, with_body(loop, body)) : nullptr;
    }

    if (!per_copy_.can_declare(node.start())) return nullptr;
    const bool starts_alike = is_single(node.start(), scope);
    const NodePtr start = merge(node.start(), scope);
    const NodePtr common = common_condition(node, node.condition(), scope);
    if (!common && has_barrier(loop)) return flagged_loop(node, scope);
    const bool step_differs = !is_single(node.step(), scope);
    const Effects inside = effects_of(node.body());
    if ((step_differs && inside.continues) || (!common && (inside.jumps() || !can_guard(node, node.condition()))))
      return nullptr;
    const Scope within = common ? scope : scope.with_all();
    NodePtr body = merge_body(node.body(), within);
    if (!body) return nullptr;
    if (step_differs) body = followed_by(body, predication_.run_expression(build::statement(node.step()), within));

    const bool starts_outside = !common || !starts_alike;
    const NodePtr side_by_side =
        build::at(node.line, build::loop(starts_outside ? build::empty() : node.start(),
                                         common ? common : predication_.holds_for_all(node.condition(), scope),
                                         step_differs ? build::empty() : node.step(), body));
    Nodes statements{starts_outside ? start : build::empty(),
                     with_pragma(pragma, common ? side_by_side : with_role(side_by_side, Role::kGuard))};
    if (!common) {
      const NodePtr remainder =
          build::at(node.line, build::loop(build::empty(), node.condition(), node.step(), node.body()));
      statements.push_back(with_role(in_turn({remainder}, scope), Role::kFallback));
    }
    return starts_outside && node.start()->is(Kind::kDeclaration) ? build::block(statements)
                                                                  : build::sequence(statements);
  }

  // The step goes inside the body's braces, unless the body declares a name that would capture it.
  static NodePtr followed_by(const NodePtr& body, const NodePtr& step) {
    const bool captures = share_a_name(names_used(step), names_declared(body));
    return build::block({captures ? body : build::sequence(statements_of(body)), step});
  }

  // The condition is evaluated twice, and is worth a second path only if it follows from the thread's position. Lanes
  // that take different paths could not exchange values, nor would two declarations give them the same shared memory.
  bool can_guard(const Node& statement, const NodePtr& condition) const {
    const auto exchanges = [](const NodePtr& part) { return find_trait(part, kNeedsWholeWarp) != nullptr; };
    const auto declares_shared = [](const NodePtr& part) {
      return std::ranges::count(effects_of(part).declares, Storage::kShared, &Variable::storage) > 0;
    };
    return std::ranges::none_of(statement.children, declares_shared) && conditions_.of(statement).is_regular() &&
           effects_of(condition).is_pure() && !demands_equality(condition) &&
           std::ranges::none_of(statement.children, exchanges);
  }

  NodePtr two_paths(const NodePtr& condition, const NodePtr& side_by_side, const NodePtr& each_alone,
                    const Scope& scope) {
    const NodePtr fallback = build::block({with_role(each_alone, Role::kFallback)});
    const NodePtr usual = braced(side_by_side);
    return with_role(build::if_else(predication_.holds_for_all(condition, scope), usual, fallback), Role::kGuard);
  }

  bool& is_hampered_;
  Dim3 block_;
  bool has_one_thread_;
  PerCopy per_copy_;
  Predication predication_;
  BranchConditions conditions_;
};

}  // namespace

NodePtr merge_statements(Variant& variant, const NodePtr& body, const NodePtr& logical, const Copies& copies) {
  return Merger(variant, body, logical, copies).merge_kernel(logical);
}

}  // namespace autotune::rewriter
