#include "rewriter/rewrites/reuse/double_buffer/steady_stores.h"

#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// An earlier step made it, and both its sides do the same.
bool has_two_paths(const Node& statement) { return statement.is(Kind::kIf) && statement.role == Role::kGuard; }

// The expression that decides whether, or how often, the statement's parts run. Null if there is none.
NodePtr condition_of(const Node& statement) {
  if (has_two_paths(statement)) return nullptr;
  if (statement.is(Kind::kIf) || statement.is(Kind::kSwitch)) return statement[0];
  return statement.is_loop() ? statement[1] : nullptr;
}

bool is_compound(const Node& node) {
  return node.is_statement() && !node.is(Kind::kExpression) && !node.is(Kind::kDeclarator);
}

NodePtr outermost_loop_around(const NodePtr& tree, const NodePtr& loop) {
  if (tree->is_loop()) return tree;
  return outermost_loop_around(
      *std::ranges::find_if(tree->children, [&](const NodePtr& part) { return contains(part, loop); }), loop);
}

// A thread that has left stores no more, and the others may go on reading what it stored last.
void refuse_uneven_exits(const Analysis& analysis, const NodePtr& statement, const NodePtr& loop) {
  if (!statement->is_statement() || (!contains(statement, loop) && !effects_of(statement).jumps())) return;
  if (const NodePtr condition = condition_of(*statement); condition && !is_vote(*condition)) {
    const auto known = analysis.conditions.find(statement.get());
    if (known == analysis.conditions.end() || statement->is(Kind::kDo) ||
        !known->second.dependence().is_same_in_block())
      refuse(statement->line, "some threads may leave here, and their elements stay as they stored them");
  }
  for (const NodePtr& part : statement->children) refuse_uneven_exits(analysis, part, loop);
}

class StoreChecker {
 public:
  StoreChecker(const NodePtr& outermost, const NodePtr& loop, const NodePtr& start, const Variables& arrays)
      : arrays_(arrays) {
    const Variables own = effects_of(loop->body()).declares;
    std::ranges::set_difference(effects_of(outermost).writes, own, std::inserter(varying_, varying_.end()));
    keep_constants(outermost);
    for (std::size_t known = 0; std::exchange(known, varying_.size() + 1) <= varying_.size();) spread(start, false);
  }

  // The objects that the statement surely stores. `is_chosen` says that it may run in only some iterations.
  Nodes check(const NodePtr& statement, bool is_chosen) const {
    const Node& node = *statement;
    if (!stores(statement)) return {};
    if (has_two_paths(node)) return check(node[2], is_chosen);
    if (node.is(Kind::kExpression) && node[0]->is(Kind::kAssign, "=")) {
      const Node& assignment = *node[0];
      if (!stores(assignment.target()) && !stores(assignment.assigned()) && !varies(assignment.target()))
        return {assignment.target()};
    }
    const NodePtr condition = condition_of(node);
    if (node.is(Kind::kIf) && !stores(condition) && (is_chosen || varies(condition))) {
      Nodes objects = check(node[1], true);
      if (std::ranges::equal(objects, check(node[2], true), same_expression)) return objects;
    }
    if (!is_compound(node) || (condition && (is_chosen || varies(condition)))) refuse_store(node);
    Nodes objects;
    for (const NodePtr& part : node.children) std::ranges::copy(check(part, is_chosen), std::back_inserter(objects));
    return objects;
  }

 private:
  [[noreturn]] static void refuse_store(const Node& node) {
    refuse(node.line, "an iteration may leave an element as the one before stored it");
  }

  bool stores(const NodePtr& tree) const {
    return nullptr != find_node(tree, [&](const Node& node) {
             return node.is_write() && arrays_.contains(array_accessed(node[0]));
           });
  }

  bool varies(const NodePtr& tree) const {
    const Effects effects = effects_of(tree);
    return effects.reads_memory || effects.traits != 0 || overlap(effects.reads, varying_);
  }

  // The variables that the loops around declare with the same value each time, and never change.
  void keep_constants(const NodePtr& outermost) {
    Variables changed;
    visit(outermost, [&](const NodePtr& node) {
      if (node->is_write()) changed.insert(root_variable((*node)[0]));
    });
    visit(outermost, [&](const NodePtr& node) {
      if (node->is(Kind::kDeclarator) && !changed.contains(node->variable.get()) && !varies(node))
        varying_.erase(node->variable.get());
    });
  }

  void spread(const NodePtr& node, bool is_chosen) {
    if (is_chosen && (node->is(Kind::kBreak) || node->is(Kind::kContinue) || node->is(Kind::kReturn)))
      refuse_store(*node);
    if (is_compound(*node)) {
      const NodePtr condition = condition_of(*node);
      for (const NodePtr& part : node->children) spread(part, is_chosen || (condition && varies(condition)));
    } else if (is_chosen || varies(node)) {
      varying_.merge(effects_of(node).writes);
    }
  }

  const Variables& arrays_;
  Variables varying_;  // that may hold other values in another iteration
};

}  // namespace

const Variable* array_accessed(const NodePtr& object) {
  if (const Variable* root = root_variable(object)) return root;
  NodePtr inner = without_parens(object);
  while (inner->is(Kind::kMember) || inner->is(Kind::kDereference) || inner->is(Kind::kSubscript) ||
         inner->is(Kind::kCast))
    inner = without_parens((*inner)[0]);
  return inner->is(Kind::kAddress) ? root_variable((*inner)[0]) : nullptr;
}

void refuse_unsteady_stores(const Variant& variant, const NodePtr& loop, const NodePtr& start,
                            const Variables& arrays) {
  const NodePtr outermost = outermost_loop_around(variant.body, loop);
  StoreChecker(outermost, loop, start, arrays).check(start, false);
  refuse_uneven_exits(facts_of(variant), outermost, loop);
}

}  // namespace autotune::rewriter
