// specialize(block,16,16,1) stage(k@9,16)
//
//   if (row < m && col < n) {             if (__syncthreads_or(row < m && col < n)) {
//     for (int k = 0; k < d; ++k)           for (int k = 0; k < d; k += 16) {
//       sum += A[row * d + k] * ...           A_tile[ty][tx] = row < m && tx < steps ? A[row * d + (k + tx)] : 0;
//     C[row * n + col] = sum;       ->        __syncthreads();
//   }                                         for (ahead...) sum += A_tile[ty][ahead] * ...
//                                         }}
//                                         if (row < m && col < n) C[row * n + col] = sum;
//
// Operands that a block's threads share, and rows that each thread walks on its own, go through shared memory, with the
// iterations in their order. Nothing is loaded that the original would not load.
//
// Every thread must reach the barriers, so this file takes the loop out of the branches around it. A condition
// becomes a mask if it varies along one axis, or if no operand is lost by that. On any other the block votes, and runs
// the original code unless all agree.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/emit/code/zero_fill.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/reuse/stage/loop.h"
#include "rewriter/rewrites/reuse/stage/operands.h"
#include "rewriter/rewrites/reuse/stage/tile.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

constexpr int kDeepestTile = 1024;

bool is_early_return(const Node& statement) {
  if (!statement.is(Kind::kIf) || !statement.else_side()->is(Kind::kEmpty) || !has_text(statement.condition()))
    return false;
  const Nodes inside = without_comments(statements_of(statement.then_side()));
  return inside.size() == 1 && inside[0]->is(Kind::kReturn) && inside[0]->children.empty();
}

class Lifter {
 public:
  Lifter(Variant& variant, const NodePtr& body, const Analysis& analysis, const StagedLoop& staged,
         std::vector<const Access*> operands)
      : variant_(variant),
        body_(body),
        analysis_(analysis),
        steady_(*variant.kernel->function, body),
        staged_(staged),
        operands_(std::move(operands)) {}

  // `is_tail` says that the kernel ends after the statements.
  NodePtr lift(const Nodes& nested, Activity activity, bool is_tail) const {
    const Nodes statements = build::sequence(nested)->children;
    Nodes lifted;
    auto next = statements.begin();
    for (; !holds_loop(*next); ++next) {
      if (is_tail && is_early_return(**next)) {
        lifted.push_back(enter(**next, false, {next + 1, statements.end()}, {next, statements.end()}, activity, true));
        return build::sequence(lifted);
      }
      lifted.push_back(before_loop(*next, activity));
    }
    const Nodes rest(next + 1, statements.end());
    const bool has_rest = !without_comments(rest).empty();
    if (!is_tail) refuse_jumps(build::sequence(rest));
    lifted.push_back(around_loop(*next, activity, is_tail && !has_rest));
    lifted.push_back(has_rest ? activity.masked(rest) : build::sequence(rest));
    return build::sequence(lifted);
  }

 private:
  bool holds_loop(const NodePtr& statement) const { return contains(statement, staged_.loop); }

  static void refuse_jumps(const NodePtr& statement) {
    if (effects_of(statement).jumps()) refuse(statement->line, "a thread may leave here, and miss a barrier");
  }

  // Whether threads that the original leaves out may run it too.
  static bool is_invisible(const NodePtr& statement, const Activity& activity) {
    const Effects effects = effects_of(statement);
    return !effects.touches_memory() && effects.traits == 0 && !overlap(effects.writes, activity.exposed) &&
           is_harmless(statement) && !fetches_texture(statement) &&
           !find_node_or_in_callees(statement, [](const Node& node) { return node.is(Kind::kSubscript); });
  }

  static NodePtr before_loop(const NodePtr& statement, Activity& activity) {
    refuse_jumps(statement);
    const Effects effects = effects_of(statement);
    if (activity.terms.empty() || (is_invisible(statement, activity) && !overlap(effects.reads, activity.unset)))
      return statement;
    activity.unset.insert(effects.writes.begin(), effects.writes.end());
    if (is_invisible(statement, activity)) return statement;
    if (!statement->is(Kind::kDeclaration)) {
      if (statement->is(Kind::kSequence) && !effects.declares.empty())
        refuse(statement->line, "a macro declares variables before the loop");
      return activity.masked({statement});
    }

    Nodes statements;
    for (const NodePtr& declarator : statement->children) {
      const VariablePtr& variable = declarator->variable;
      const NodePtr& value = declarator->initial_value();
      if (!statement->text.empty() || variable->is_reference || !variable->type->is_plain ||
          variable->type->is_array() || variable->storage != Storage::kPrivate || !has_text(value) ||
          spelled(value).is(Kind::kList))
        refuse(statement->line, fmt::format("'{}' cannot be declared in threads that skip the loop", variable->name));
      const Type& type = *variable->type;
      const NodePtr nothing =
          build::constant(0, type.is_pointer() || takes_zero(type) ? "0" : type.name + "{}", variable->type);
      statements.push_back(build::declaration(
          variable, value->is(Kind::kEmpty)
                        ? value
                        : build::conditional(activity.condition(), build::converted(value, variable->type), nothing)));
    }
    return build::sequence(statements);
  }

  NodePtr around_loop(const NodePtr& statement, const Activity& activity, bool is_tail) const {
    const Node& node = *statement;
    if (statement == staged_.loop || (node.is(Kind::kPragma) && node[0] == staged_.loop))
      return tiled_loop(variant_, analysis_, steady_, staged_, activity);
    if (!can_take_apart(statement)) refuse(node.line, "a macro writes the code around the loop");
    if (node.is(Kind::kBlock)) return build::block({lift(node.children, activity, is_tail)});
    if (node.is(Kind::kPragma)) {
      NodePtr lifted = around_loop(node[0], activity, false);
      return lifted->is_loop() ? with_child(statement, 0, lifted) : lifted;
    }
    if (node.is(Kind::kFor)) return outer_loop(statement, activity);
    if (!node.is(Kind::kIf)) refuse(node.line, "the loop is inside a switch or a do loop");
    const bool is_then = holds_loop(node[1]);
    return build::block({enter(node, is_then, statements_of(node[is_then ? 1 : 2]), {statement}, activity, is_tail)});
  }

  NodePtr outer_loop(const NodePtr& loop, Activity activity) const {
    const Node& node = *loop;
    const NodePtr header = build::sequence({node.start(), node.condition(), node.step()});
    const Effects effects = effects_of(header);
    const Index& condition = analysis_.conditions.at(&node);

    // In a later iteration, all else that the body writes may have been left out.
    if (!activity.terms.empty() || !condition.dependence().is_same_in_launch()) {
      const Effects inside = effects_of(node.body());
      for (const Variable* variable : inside.writes)
        if (!inside.declares.contains(variable)) activity.unset.insert(variable);
      if (!is_invisible(header, activity) || overlap(effects.reads, activity.unset))
        refuse(node.line, "threads that skip this outer loop cannot run its header");
    }
    if (condition.dependence().is_same_in_launch())
      return with_body(loop, build::block({lift(statements_of(node.body()), activity, false)}));

    // A grid-stride loop goes on while any thread has work. The others go on counting, so their flag must stay off.
    expose(loop, activity);
    if (std::popcount(condition.dependence().launch_axes()) > 1 || overlap(effects.writes, activity.exposed) ||
        !effects_of(node.condition()).is_pure())
      refuse(node.line, "this outer loop does not run equally long in all threads");
    const VariablePtr has_work = build::variable(variant_.local_name("has_work"), bool_type());
    activity.terms.push_back({build::value_of(has_work), condition.dependence().launch_axes()});
    const NodePtr test = build::assign(build::name(has_work), "=",
                                       build::binary(build::value_of(has_work), "&&", duplicate(node.condition())));
    const NodePtr body = build::block({build::block({lift(statements_of(node.body()), activity, false)}),
                                       node.step()->is(Kind::kEmpty) ? node.step() : build::statement(node.step()),
                                       build::statement(test)});
    return build::block({node.start(), build::declaration(has_work, node.condition()),
                         build::loop(build::empty(), in_any_thread(activity.condition()), build::empty(), body)});
  }

  bool costs_no_operand(const Index& condition, Activity activity) const {
    const Dependence dependence = condition.dependence();
    activity.terms.push_back({nullptr, dependence.launch_axes()});
    return !(dependence.axes & (Dependence::kData | Dependence::kIrregular)) &&
           std::ranges::all_of(operands_, [&](const Access* operand) {
             return can_load_for_others(*operand, variant_.tuned_block().value_or(Dim3{}), activity.terms);
           });
  }

  // Splits a condition, or its opposite, into terms of the activity. Gives those that must be put to a vote.
  Nodes add_terms(const Node& holder, const NodePtr& condition, bool holds, Activity& activity) const {
    const Nodes operands = build::operands_of(condition, holds ? "&&" : "||");
    Nodes others;
    for (const NodePtr& operand : operands) {
      const auto known = analysis_.conditions.find(operands.size() == 1 ? &holder : operand.get());
      const bool is_known = known != analysis_.conditions.end();
      const unsigned axes = is_known ? known->second.dependence().launch_axes() : Dependence::kThreads;
      const NodePtr term = holds ? operand : build::negation(operand);
      const NodePtr named = steady_.definition(loaded_variable(operand));
      const bool is_steady = steady_.is_steady(operand) && !overlap(effects_of(operand).reads, activity.unset);
      if (is_steady && (std::popcount(axes) <= 1 || (is_known && costs_no_operand(known->second, activity)))) {
        activity.terms.push_back({term, axes});
      } else if (is_steady && named && build::operands_of(named, holds ? "&&" : "||").size() > 1) {
        std::ranges::copy(add_terms(holder, named, holds, activity), std::back_inserter(others));
      } else {
        others.push_back(term);
      }
    }
    return others;
  }

  // `inside` runs where the branch's condition `holds` or not. `original` is all that the result stands for.
  NodePtr enter(const Node& branch, bool holds, const Nodes& inside, const Nodes& original, const Activity& outer,
                bool is_tail) const {
    if (!effects_of(branch.condition()).is_pure()) refuse(branch.line, "this condition has an effect");
    Activity activity = outer;
    const bool has_other_side = !branch.else_side()->is(Kind::kEmpty);
    const Nodes voted = has_other_side ? Nodes{holds ? branch.condition() : build::negation(branch.condition())}
                                       : add_terms(branch, branch.condition(), holds, activity);
    if (!is_tail && activity.terms.size() > outer.terms.size()) expose(original[0], activity);
    NodePtr lifted = lift(inside, activity, is_tail);
    if (voted.empty()) return lifted;

    if (!is_tail) refuse_jumps(build::sequence(original));
    const NodePtr agrees = activity.implies(build::conjunction(voted));
    // An earlier step's second path is right in any case, so the loop need not be there a third time.
    const bool has_own_fallback = branch.role == Role::kGuard && holds && has_other_side && original.size() == 1;
    const Nodes plain = has_own_fallback ? statements_of(branch.else_side()) : original;
    const NodePtr fallback = transform(duplicate(outer.masked(plain)), [](const Node& was, const NodePtr& now) {
      return was.is_loop() ? with_role(now, Role::kFallback) : now;
    });
    return build::if_else(in_every_thread(duplicate(agrees)), build::block({lifted}),
                          with_role(build::block({fallback}), Role::kFallback));
  }

  // What the branch writes, and code outside it reads.
  void expose(const NodePtr& branch, Activity& activity) const {
    const NodePtr outside = with_replaced(body_, branch, build::empty());
    const Effects inside = effects_of(branch);
    const Effects elsewhere = effects_of(outside);
    const bool repeats = nullptr != find_node(body_, [&](const Node& node) {
                           return node.is_loop() && std::ranges::any_of(node.children, [&](const NodePtr& part) {
                                    return contains(part, branch);
                                  });
                         });
    for (const Variable* variable : inside.writes)
      if (!inside.declares.contains(variable) && (repeats || variable->escaped || elsewhere.reads.contains(variable)))
        activity.exposed.insert(variable);
  }

  Variant& variant_;
  const NodePtr& body_;
  const Analysis& analysis_;
  SteadyVariables steady_;
  const StagedLoop& staged_;
  std::vector<const Access*> operands_;
};

// The kernel's own barriers and shared arrays must lie outside the code that gets masks or a second path.
void refuse_cooperation_around(const NodePtr& body, const NodePtr& loop) {
  const Nodes statements = build::flat_statements(body);
  const auto first_return =
      std::ranges::find_if(statements, [](const NodePtr& each) { return effects_of(each).returns; });
  const auto holder = std::ranges::find_if(statements, [&](const NodePtr& each) { return contains(each, loop); });
  const NodePtr lifted = first_return <= holder ? build::sequence({first_return, statements.end()}) : *holder;
  refuse_traits(lifted, kBarrier | kWarpExchange | kOwnBlock, "ties the threads together");
  const NodePtr shared = find_node_or_in_callees(lifted, [](const Node& node) {
    return (node.is(Kind::kDeclarator) && node.names_shared()) ||
           (node.is_write() && find_node(node.target(), &Node::names_shared));
  });
  if (shared)
    refuse(shared->line,
           "shared memory is declared or written around the loop, so the kernel stages its operands itself");
}

void apply(const Step& step, Variant& variant) {
  const int depth = number_argument(step, 1, 2, kDeepestTile);
  const Dim3 block = required_block(step, variant);
  variant.body = body_with_positions(variant);
  const NodePtr body = stageable_body(variant);
  refuse_waiting(body);

  const Analysis& analysis = facts_of(variant, body);
  for (const auto& [number, loop] : analysis.loops) {
    if (stage_name(loop) != step.arguments[0] || !contains(body, loop.node)) continue;
    const auto accesses = stageable_accesses(analysis, number, block);
    if (accesses.empty()) continue;
    refuse_cooperation_around(body, loop.node);
    const StagedLoop staged{loop.node, depth};
    variant.body =
        build::block({Lifter(variant, body, analysis, staged, accesses).lift(statements_of(body), {}, true)});
    if (spare_shared_bytes(variant) < 0) refuse({}, "the tiles would pass the 48 KiB of static shared memory");
    return;
  }
  throw MissingLoop(step.arguments[0], "whose loads the block could share");
}

}  // namespace

const Rewrite kStage{"stage", "stage(COUNTER@LINE,ITERATIONS)", 2, 2, apply};

}  // namespace autotune::rewriter
