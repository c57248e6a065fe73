#include "rewriter/rewrites/threads/merge/predication.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/steady.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/zero_fill.h"
#include "rewriter/rewrites/threads/merge/shared_arrays.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

bool is_element(const Node& node) { return node.is(Kind::kSubscript) || node.is(Kind::kDereference); }

bool is_shared(const NodePtr& object) {
  const Variable* root = root_variable(object);
  return root && root->storage == Storage::kShared;
}

bool is_private(const NodePtr& object) {
  const Variable* root = root_variable(object);
  return root && root->storage == Storage::kPrivate;
}

// What may become the one instruction that reduces a warp's integers. ptxas 13.0 gives several of those the wrong
// predicates, so no copy's may be under a condition of its own.
bool may_be_reduce_instruction(const Node& node) {
  const bool has_its_name =
      node.text.find("reduce") != std::string::npos || node.text == "Sum" || node.text == "Reduce";
  return (node.traits & kWarpExchange) && has_its_name && node.type->is_integral() && node.type->bytes <= 4;
}

// Whether one of those in the statement may be passed by.
bool may_skip_reduce_instruction(const NodePtr& statement) {
  const auto has_one = [](const NodePtr& part) {
    return find_node_or_in_callees(part, may_be_reduce_instruction) != nullptr;
  };
  return nullptr != find_node_or_in_callees(statement, [&](const Node& node) {
           const bool chooses =
               node.is(Kind::kIf) || node.is(Kind::kSwitch) || node.is_loop() || node.may_skip_operand();
           const bool is_after_jump = node.has_statement_list() && node.children.size() > 1 &&
                                      std::any_of(node.children.begin(), node.children.end() - 1,
                                                  [](const NodePtr& each) { return effects_of(each).jumps(); });
           return (chooses || is_after_jump) && std::ranges::any_of(node.children | std::views::drop(1), has_one);
         });
}

// `new_y` for `y[i]`.
std::string name_for_new_value(const NodePtr& target) {
  const NodePtr first = find_node(target, [](const Node& node) { return node.is(Kind::kVariable); });
  if (!first || first->variable->name == "this") return "result";
  return (first->variable->name.starts_with('_') ? "new" : "new_") + first->variable->name;
}

}  // namespace

// Whether it only assigns such a reduction, which a copy past the grid's end may as well take part in.
bool Predication::is_invisible_reduction(const NodePtr& statement) const {
  if (!statement->is(Kind::kExpression) || !(*statement)[0]->is(Kind::kAssign, "=")) return false;
  const NodePtr& call = without_conversions((*statement)[0]->assigned());
  if (!may_be_reduce_instruction(*call)) return false;
  const bool has_mask = call->text.starts_with("__");
  const auto without_traits = [](const Node& was, const NodePtr& now) {
    return (was.traits & kWarpExchange)
               ? build::make({.kind = Kind::kList, .children = now->children, .type = was.type})
               : now;
  };
  const auto exchanges = [](const Node& node) { return (node.traits & kWarpExchange) && node.type->is_arithmetic(); };
  return count_nodes(statement, exchanges) == 1 && !(has_mask && per_copy_.axes_of_value((*call)[0]) != 0) &&
         is_invisible(transform(statement, without_traits));
}

VariablePtr Predication::variable_for(const Node& node, const std::string& wish, const TypePtr& type) {
  VariablePtr& known = variables_[&node];
  if (!known) known = build::variable(variant_.local_name(wish), type);
  return known;
}

Nodes Predication::conditions(CopyAxes& axes, const Presence& presence) const {
  const CopyAxes of_flag = presence.flag ? per_copy_.axes_of_value(build::name(presence.flag)) : 0;
  Nodes all;
  for (std::size_t index = 0; const CopyAxis& copy : per_copy_.copies())
    if (((axes & ~of_flag) >> index++ & 1) && copy.is_live && !presence.is_in_grid) all.push_back(copy.is_live);
  if (presence.flag) all.push_back(build::value_of(presence.flag));
  axes |= of_flag;
  return all;
}

// Whether a copy past the grid's end may run it, on values that mean nothing.
bool Predication::is_invisible(const NodePtr& statement) const {
  const Effects effects = effects_of(statement);
  const auto varies = [&](const NodePtr& expression) {
    return (per_copy_.axes_of_value(expression) & per_copy_.block_axes()) != 0 ||
           overlap(effects_of(expression).reads, effects.writes);
  };
  const auto shows = [&](const Node& node) {
    if (node.callee)
      return effects_of(node.callee->body).touches_memory() || !is_harmless(node.callee->body) ||
             find_node_or_in_callees(node.callee->body, is_element);
    if (node.is(Kind::kSubscript)) return varies(node[1]) || (!node[0]->type->is_array() && varies(node[0]));
    if (node.is(Kind::kDereference)) return varies(node[0]);
    if (node.is_write() && !is_shared(node[0]) && !is_private(node[0])) return true;
    if (node.is_division() && node[1]->type->is_integral() && varies(node[1])) return true;
    const bool chooses = node.is(Kind::kIf) || node.is(Kind::kSwitch) || node.may_skip_operand();
    const auto is_risky = [](const NodePtr& part) { return find_node(part, is_element) || !is_harmless(part); };
    return node.is_loop() ||
           (chooses && varies(node[0]) && std::any_of(node.children.begin() + 1, node.children.end(), is_risky));
  };
  return effects.traits == 0 && !effects.jumps() && !fetches_texture(statement) && !find_node(statement, shows);
}

// All threads then make one block's call, with its barriers, before any makes the next block's.
bool Predication::is_call_by_whole_blocks(const NodePtr& statement, const Presence& presence) const {
  return statement->is(Kind::kExpression) && !presence.flag && per_copy_.block_axes() == per_copy_.all_axes() &&
         !find_node(statement, [](const Node& node) { return (node.traits & kBarrier) != 0; });
}

NodePtr Predication::run(const Nodes& statements, const Presence& presence) {
  NodePtr body = build::body(statements);
  if (const NodePtr wait = find_trait(body, kBarrier)) {
    if (!is_call_by_whole_blocks(body, presence))
      refuse(wait->line, describe_trait(*wait) + " stands where the merged threads cannot go in step");
    variant_.is_hampered = true;
    if (calls_user_of_shared(body)) body = build::block({body, barrier()});
  }
  CopyAxes axes = per_copy_.axes_of(body);
  const Effects effects = effects_of(body);
  const CopyAxes of_flag = presence.flag ? per_copy_.axes_of_value(build::name(presence.flag)) : 0;
  // What has none of the flag's axes is written only for the copies that are here, or is not theirs to see.
  const bool needs_flag = (axes & of_flag) != 0 || effects.writes_memory || effects.jumps();
  if (effects.returns) axes = per_copy_.all_axes();
  const Nodes checks = conditions(axes, {presence.is_in_grid || is_invisible(body) || is_invisible_reduction(body),
                                         needs_flag ? presence.flag : nullptr});
  if (const NodePtr reduction = find_node_or_in_callees(body, may_be_reduce_instruction);
      reduction && (!checks.empty() || (axes != 0 && may_skip_reduce_instruction(body))))
    refuse(reduction->line,
           describe_trait(*reduction) + " would be under a condition for each copy, which ptxas gets wrong");
  if (checks.empty()) return per_copy_.in_turn(body, axes);

  // A zero in place of a skipped load leaves the store unconditional, and no value undefined.
  const NodePtr assignment = body->is(Kind::kExpression) ? (*body)[0] : body;
  if (!presence.flag && assignment->is(Kind::kAssign, "=") && takes_zero(*assignment->type) &&
      is_written_as_number(assignment->assigned()) && has_text(assignment) && can_take_apart(assignment) &&
      is_invisible(build::assign(assignment->target(), "=", build::constant(0)))) {
    const NodePtr value = build::or_zero(checks, assignment->assigned());
    return per_copy_.in_turn(with_child(body, 0, with_child(assignment, 1, value)), axes);
  }
  return per_copy_.in_turn(build::if_else(build::conjunction(checks), body), axes);
}

// If so, the compiler cannot move one copy's loads before another's store.
bool Predication::reads_what_it_writes(const Node& assignment) const {
  if (is_private(assignment.target())) return false;
  const auto may_be_same = [&](const Node& node) {
    if (node.callee) return effects_of(node.callee->body).reads_memory;
    return node.is(Kind::kLoad) && !is_private(node[0]) && is_shared(node[0]) == is_shared(assignment.target());
  };
  return assignment.text != "=" || find_node(assignment.assigned(), may_be_same);
}

NodePtr Predication::run_expression(const NodePtr& statement, const Presence& presence) {
  const NodePtr& expression = (*statement)[0];
  if (!has_text(expression) || !can_take_apart(expression)) return run({statement}, presence);
  if (expression->is(Kind::kBinary, ",")) {
    return build::sequence({run_expression(build::statement((*expression)[0]), presence),
                            run_expression(build::statement((*expression)[1]), presence)});
  }
  // Neighbours along x are left for vectorize, which moves their accesses itself.
  const CopyAxis& innermost = per_copy_.copies().back();
  const bool may_pack = innermost.axis == 0 && innermost.is_adjacent && innermost.sort != CopyAxis::Sort::kBlocks;
  if (may_pack || !expression->is(Kind::kAssign) || !expression->type->is_arithmetic() ||
      (expression->text != "=" && !is_written_as_number((*expression)[1])) || !reads_what_it_writes(*expression) ||
      !effects_of((*expression)[0]).is_pure() || !effects_of((*expression)[1]).is_pure())
    return run({statement}, presence);

  const Node& assignment = *expression;
  const std::string op = assignment.text.substr(0, assignment.text.size() - 1);
  const NodePtr value =
      op.empty() ? assignment.assigned() : build::binary(build::load(assignment.target()), op, assignment.assigned());
  const VariablePtr result =
      variable_for(assignment, name_for_new_value(assignment.target()), assignable(assignment.type));
  return build::block(
      {declare(build::declaration(result, value), presence),
       run({build::statement(build::assign(assignment.target(), "=", build::value_of(result)))}, presence)});
}

bool Predication::is_known_in_all_copies(const NodePtr& value) const {
  const Effects effects = effects_of(value);
  const auto is_set = [&](const Variable* each) {
    return !per_copy_.variables().contains(each) || always_set_.contains(each);
  };
  return value->type->is_integral() && effects.is_pure() && !effects.reads_memory && is_harmless(value) &&
         !find_node(value, [](const Node& node) { return is_element(node) || node.is(Kind::kCall); }) &&
         std::ranges::all_of(effects.reads, is_set);
}

NodePtr Predication::declare_one(const Node& declarator, const Presence& presence) {
  const VariablePtr& variable = declarator.variable;
  const NodePtr& value = declarator.initial_value();
  per_copy_.add(*variable, per_copy_.axes_of(value));
  if (!per_copy_.variables().contains(variable.get())) return build::declaration(variable, value);
  if (value->is(Kind::kEmpty)) return per_copy_.array_declaration(variable, value);
  if (is_all_zeros(value) && (value->is(Kind::kList) || variable->type->is_arithmetic()))
    return per_copy_.array_declaration(variable, build::empty_list());

  // An index that is set in all copies stays a constant for the compiler.
  const Presence those = is_known_in_all_copies(value) ? Presence{presence.is_in_grid} : presence;
  const auto set = [&](const NodePtr& object, const NodePtr& to) {
    const NodePtr typed = object->type->kind == Type::Kind::kRecord ? build::converted(to, object->type) : to;
    return run({build::at(variable->line, build::statement(build::assign(object, "=", typed)))}, those);
  };
  const bool is_array = variable->type->is_array();
  Nodes statements{nullptr};
  if (!is_array) statements.push_back(set(build::name(variable), value));
  for (std::int64_t index = 0; is_array && std::cmp_less(index, value->children.size()); ++index)
    statements.push_back(set(build::subscript(build::name(variable), build::constant(index)), (*value)[index]));
  const bool may_be_skipped =
      nullptr != find_node(statements.back(), [](const Node& node) { return node.is(Kind::kIf); });
  if (!may_be_skipped) always_set_.insert(variable.get());
  statements[0] =
      per_copy_.array_declaration(variable, is_array || may_be_skipped ? build::empty_list() : build::empty());
  return build::sequence(statements);
}

NodePtr Predication::declare(const NodePtr& declaration, const Presence& presence) {
  Nodes statements;
  for (const NodePtr& declarator : declaration->children) statements.push_back(declare_one(*declarator, presence));
  return build::sequence(statements);
}

NodePtr Predication::over_copies(Quantifier quantifier, const NodePtr& condition) const {
  const CopyAxes axes = per_copy_.axes_of_value(condition);
  NodePtr result = per_copy_.indexed(condition);
  for (int index = static_cast<int>(per_copy_.copies().size()) - 1; index >= 0; --index) {
    if (axes >> index & 1) result = quantified(variant_, quantifier, per_copy_.loop_along(index), result);
  }
  return result;
}

NodePtr Predication::holds_for_all(const NodePtr& condition, const Presence& presence) {
  CopyAxes axes = per_copy_.all_axes();
  Nodes terms = conditions(axes, presence);
  const bool is_flat = per_copy_.copies().size() == 1;
  for (const NodePtr& term : is_flat && condition->parsed ? Nodes{condition} : build::operands_of(condition, "&&"))
    terms.push_back(term);

  // Terms that vary along the same axes share a loop. The order stays, since one term may protect the next.
  Nodes groups;
  for (const NodePtr& term : terms) {
    if (!groups.empty() && per_copy_.axes_of_value(groups.back()) == per_copy_.axes_of_value(term)) {
      groups.back() = build::binary(groups.back(), "&&", term);
    } else {
      groups.push_back(term);
    }
  }
  for (NodePtr& group : groups) group = over_copies(Quantifier::kAll, group);
  return build::conjunction(groups);
}

NodePtr Predication::holds_for_any(const NodePtr& condition, const Presence& presence) {
  CopyAxes axes = per_copy_.axes_of_value(condition);
  Nodes terms = conditions(axes, presence);
  for (const NodePtr& term : build::operands_of(condition, "&&")) terms.push_back(term);
  if (axes == 0) return build::conjunction(terms);

  // Terms with no axis in common can be settled apart, if none protects another.
  std::map<CopyAxes, Nodes> groups;
  for (const NodePtr& term : terms) groups[per_copy_.axes_of_value(term)].push_back(term);
  const bool are_apart = !effects_of(condition).reads_memory && is_harmless(condition) &&
                         std::ranges::all_of(groups, [](const auto& group) { return std::popcount(group.first) <= 1; });
  if (!are_apart) groups = {{axes, terms}};
  Nodes parts;
  for (const auto& group : groups) parts.push_back(over_copies(Quantifier::kAny, build::conjunction(group.second)));
  return build::conjunction(parts);
}

NodePtr Predication::holds_for_present(const NodePtr& condition, const Presence& presence) {
  CopyAxes axes = per_copy_.axes_of_value(condition);
  const Nodes checks = conditions(axes, presence);
  if (axes == 0) return condition;
  return over_copies(
      Quantifier::kAll,
      checks.empty() ? condition : build::binary(build::negation(build::conjunction(checks)), "||", condition));
}

NodePtr Predication::set_flag(const VariablePtr& flag, const NodePtr& condition, const Presence& presence) {
  CopyAxes axes = per_copy_.axes_of(condition) | per_copy_.axes_of_value(build::name(flag));
  if (axes == 0) axes = per_copy_.all_axes();
  Nodes terms = conditions(axes, presence);
  terms.push_back(condition);
  return per_copy_.in_turn(build::statement(build::assign(build::name(flag), "=", build::conjunction(terms))), axes);
}

}  // namespace autotune::rewriter
