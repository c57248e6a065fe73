#include "rewriter/emit/print/fused_copies.h"

#include <algorithm>
#include <optional>

#include <ranges>
#include "rewriter/analysis/names.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// Loops along some axes of the copies, one inside the other, around one statement.
struct Nest {
  Nodes loops;
  NodePtr statement;
};

// Only a plain statement, which declares nothing and needs no other thread.
std::optional<Nest> as_nest(NodePtr statement) {
  Nest nest;
  for (; statement->is(Kind::kCopies); statement = statement->body()) nest.loops.push_back(statement);
  nest.statement = statement;
  const Effects effects = effects_of(statement);
  const bool is_plain =
      (statement->is(Kind::kExpression) || statement->is(Kind::kIf)) && effects.declares.empty() &&
      effects.traits == 0 && !effects.jumps() && !find_node(statement, &Node::is_loop) &&
      !find_node(statement, [](const Node& node) { return node.is(Kind::kCopies) || node.is(Kind::kText); });
  return !nest.loops.empty() && is_plain ? std::optional(nest) : std::nullopt;
}

// Whether each mention of the variable is of the element of the copy whose turn it is.
bool takes_own_element(const Nodes& loops, const NodePtr& statement, const Variable* variable) {
  const auto counts = [](const NodePtr& index, const NodePtr& loop) {
    return index->is(Kind::kLoad) && index->target()->variable == loop->variable;
  };
  return !find_node(statement, [&](const Node& node) {
    return node.variable.get() == variable &&
           !(node.is(Kind::kVariable) && std::ranges::equal(node.children, loops, counts));
  });
}

// An array over the copies whose declaration computes nothing.
bool is_bare_array(const NodePtr& statement) {
  if (!statement->is(Kind::kDeclaration) || statement->parsed || statement->children.size() != 1) return false;
  const Node& declarator = *(*statement)[0];
  return declarator.axis != 0 && declarator.variable->storage == Storage::kPrivate &&
         declarator.initial_value()->is(Kind::kEmpty);
}

// Statements that share their loops, with the declarations that go before those.
class Group {
 public:
  bool is_empty() const { return loops_.empty(); }

  bool takes(const Nodes& arrays, const Nest& nest) const {
    if (is_empty()) return true;
    const auto are_alike = [](const NodePtr& one, const NodePtr& other) {
      return one->variable == other->variable && one->text == other->text;
    };
    const NodePtr all = build::sequence(statements_);
    if (!std::ranges::equal(loops_, nest.loops, are_alike) ||
        share_a_name(names_declared(build::sequence(arrays)), names_used(all)))
      return false;
    const Effects own = effects_of(all);
    const Effects next = effects_of(nest.statement);
    // All loads are issued before the first is waited for.
    if ((own.writes_memory && next.touches_memory()) || (own.reads_memory && next.writes_memory) ||
        overlap(loaded_, next.reads))
      return false;
    const auto is_safe = [&](const Variable* variable, const Effects& other) {
      return (!other.reads.contains(variable) && !other.writes.contains(variable)) ||
             (is_own(variable) && takes_own_element(loops_, all, variable) &&
              takes_own_element(loops_, nest.statement, variable));
    };
    return std::ranges::all_of(own.writes, [&](const Variable* each) { return is_safe(each, next); }) &&
           std::ranges::all_of(next.writes, [&](const Variable* each) { return is_safe(each, own); });
  }

  void add(const Nodes& arrays, const Nest& nest) {
    if (is_empty()) loops_ = nest.loops;
    arrays_.insert(arrays_.end(), arrays.begin(), arrays.end());
    statements_.push_back(nest.statement);
    if (const Effects effects = effects_of(nest.statement); effects.reads_memory)
      loaded_.insert(effects.writes.begin(), effects.writes.end());
  }

  // `later` is what the rest of its scope names.
  Nodes finish(const Names& later) {
    std::erase_if(arrays_, [&](const NodePtr& array) { return becomes_scalar(*(*array)[0], later); });
    NodePtr nest =
        statements_.size() == 1 && !statements_[0]->is(Kind::kDeclaration) ? statements_[0] : build::block(statements_);
    for (const NodePtr& loop : std::views::reverse(loops_)) nest = with_body(loop, nest);
    arrays_.push_back(nest);
    return arrays_;
  }

 private:
  bool becomes_scalar(const Node& declarator, const Names& later) {
    const VariablePtr& variable = declarator.variable;
    const auto mentions = [&](const NodePtr& node) { return names_used(node).contains(variable->name); };
    const auto first = std::ranges::find_if(statements_, mentions);
    if (first == statements_.end() || later.contains(variable->name) || !is_own(variable.get()) ||
        !declarator.text.starts_with(variable->name + '[') || !variable->alignment.empty() ||
        !(variable->type->is_arithmetic() || variable->type->is_pointer()) || !(*first)->is(Kind::kExpression) ||
        std::none_of(first + 1, statements_.end(), mentions))
      return false;
    const NodePtr all = build::sequence(statements_);
    const Node& assignment = *(**first)[0];
    if (!assignment.is(Kind::kAssign, "=") || assignment.target()->variable != variable ||
        mentions(assignment.assigned()) || !takes_own_element(loops_, all, variable.get()) ||
        (variable->type->is_const && count_writes(all, variable.get()) > 1))
      return false;
    *first = build::declaration(variable, assignment.assigned());
    for (auto each = first + 1; each != statements_.end(); ++each) {
      *each = transform(*each, [&](const Node& was, const NodePtr& now) {
        return was.is(Kind::kVariable) && was.variable == variable ? build::name(variable) : now;
      });
    }
    return true;
  }

  Nodes loops_;
  Nodes arrays_;
  Nodes statements_;
  Variables loaded_;
};

Nodes fused(const Nodes& statements) {
  Nodes result;
  Group group;
  Nodes arrays;
  // `rest` is where the statements start that are neither in the group nor among the arrays.
  const auto close = [&](Nodes::const_iterator rest) {
    if (group.is_empty()) return;
    Names later = names_used(build::sequence({rest, statements.end()}));
    std::ranges::move(std::exchange(group, {}).finish(later), std::back_inserter(result));
  };
  for (auto each = statements.begin(); each != statements.end(); ++each) {
    if (is_bare_array(*each)) {
      arrays.push_back(*each);
      continue;
    }
    const std::optional<Nest> nest = as_nest(*each);
    if (!nest || !group.takes(arrays, *nest)) close(each);
    if (nest) {
      group.add(std::exchange(arrays, {}), *nest);
    } else {
      std::ranges::move(std::exchange(arrays, {}), std::back_inserter(result));
      result.push_back(*each);
    }
  }
  close(statements.end());
  result.insert(result.end(), arrays.begin(), arrays.end());
  return result;
}

}  // namespace

NodePtr with_fused_copies(const NodePtr& body) {
  return transform(body, [](const Node& was, const NodePtr& now) {
    // A sequence is a part of a scope, whose rest may use its arrays.
    if (!was.is(Kind::kBlock) || !find_node(now, [](const Node& node) { return node.is(Kind::kCopies); })) return now;
    const Nodes flat = build::flat_statements(now);
    const Nodes statements = fused(flat);
    return statements.size() == flat.size() ? now : with_children(now, statements);
  });
}

}  // namespace autotune::rewriter
