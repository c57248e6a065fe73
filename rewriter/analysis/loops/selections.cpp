#include "rewriter/analysis/loops/selections.h"

#include <algorithm>
#include <optional>

#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// Of a statement such as `v = value;`, where the variable is a number.
const Node* assignment_in(const Node& statement) {
  const Node* change = statement.is(Kind::kExpression) ? without_parens(statement[0]).get() : nullptr;
  if (!change || !change->is(Kind::kAssign, "=")) return nullptr;
  const Node& target = *without_parens(change->target());
  return target.is(Kind::kVariable) && target.type->is_arithmetic() && target.type->bytes <= 8 ? change : nullptr;
}

// An `if` without an else, or `key = condition ? value : key`.
std::optional<Selection::Update> as_update(const NodePtr& statement, const Variable& key) {
  if (!has_text(statement) || !can_take_apart(statement)) return std::nullopt;
  if (statement->is(Kind::kIf)) {
    if (!statement->else_side()->is(Kind::kEmpty) || !statement->text.empty()) return std::nullopt;
    return Selection::Update{statement->condition(), without_comments(statements_of(statement->then_side()))};
  }
  const Node* change = assignment_in(*statement);
  const NodePtr choice = change ? without_parens(change->assigned()) : nullptr;
  if (!choice || root_variable(change->target()) != &key || !choice->is(Kind::kConditional) ||
      !can_take_apart(choice) || loaded_variable(choice->else_side()) != &key)
    return std::nullopt;
  return Selection::Update{choice->condition(),
                           {build::statement(build::assign(change->target(), "=", choice->then_side()))}};
}

class SelectionReader {
 public:
  SelectionReader(const VariablePtr& key, const std::vector<VariablePtr>& candidates)
      : candidates_(candidates), found_{.key = key} {}

  std::optional<Selection> read(const NodePtr& iteration) {
    visit(iteration, [&](const NodePtr& node) {
      if (node->is_statement()) add(node);
    });
    return !found_.updates.empty() && !is_mentioned_elsewhere(iteration) ? std::optional(found_) : std::nullopt;
  }

 private:
  // One that differs from the first is left out, and so counts as another mention.
  void add(const NodePtr& statement) {
    const std::optional<Selection::Update> update = as_update(statement, *found_.key);
    Selection own{.key = found_.key};
    const NodePtr term = update ? read_test(update->condition, own) : nullptr;
    if (!term || !read_assignments(update->assignments, term, own)) return;
    if (found_.updates.empty()) found_ = own;
    if (own.takes_greater == found_.takes_greater && own.takes_equal == found_.takes_equal &&
        std::ranges::is_permutation(own.companions, found_.companions))
      found_.updates[statement.get()] = *update;
  }

  // Gives the term that the key is compared with. The test may be the last of several.
  NodePtr read_test(const NodePtr& condition, Selection& own) const {
    const Node& test = *without_conversions(build::operands_of(condition, "&&").back());
    const auto has_keys_type = [&](const NodePtr& side) {
      const Type& type = *own.key->type;
      return side->type->kind == type.kind && side->type->bytes == type.bytes &&
             side->type->is_signed == type.is_signed;
    };
    const bool compares =
        test.is(Kind::kBinary) && (test.text == "<" || test.text == "<=" || test.text == ">" || test.text == ">=");
    if (!compares || !std::ranges::all_of(test.children, has_keys_type) || !effects_of(condition).is_pure())
      return nullptr;
    const bool is_on_left = loaded_variable(test[0]) == own.key.get();
    if (!is_on_left && loaded_variable(test[1]) != own.key.get()) return nullptr;
    own.takes_greater = test.text.starts_with('<') == is_on_left;
    own.takes_equal = test.text.ends_with('=');
    return test[is_on_left ? 1 : 0];
  }

  bool read_assignments(const Nodes& statements, const NodePtr& term, Selection& own) const {
    bool takes_term = false;
    for (const NodePtr& statement : statements) {
      const Node* change = assignment_in(*statement);
      if (!change || !has_text(statement) || !effects_of(change->assigned()).is_pure()) return false;
      const VariablePtr& variable = without_parens(change->target())->variable;
      if (variable == own.key) {
        takes_term = same_expression(without_conversions(change->assigned()), without_conversions(term));
      } else if (std::ranges::count(candidates_, variable) > std::ranges::count(own.companions, variable)) {
        own.companions.push_back(variable);
      } else {
        return false;
      }
    }
    return takes_term;
  }

  bool is_mentioned_elsewhere(const NodePtr& node) const {
    const auto is_ours = [&](const Node& each) {
      return each.variable && (each.variable == found_.key || std::ranges::count(found_.companions, each.variable) > 0);
    };
    if (const auto update = found_.updates.find(node.get()); update != found_.updates.end()) {
      const auto& [condition, assignments] = update->second;
      return count_nodes(condition, is_ours) != 1 ||
             std::ranges::any_of(assignments, [&](const NodePtr& each) { return count_nodes(each, is_ours) != 1; });
    }
    // A loop's header takes no statements in the place of one.
    if (is_ours(*node) || (node->is(Kind::kFor) && find_node(node->start(), is_ours))) return true;
    return std::ranges::any_of(node->children, [&](const NodePtr& child) { return is_mentioned_elsewhere(child); });
  }

  const std::vector<VariablePtr>& candidates_;
  Selection found_;
};

}  // namespace

std::vector<Selection> selections_in(const NodePtr& iteration, const std::vector<VariablePtr>& candidates) {
  std::vector<Selection> found;
  for (const VariablePtr& key : candidates) {
    if (!key->type->is_arithmetic()) continue;
    if (std::optional<Selection> selection = SelectionReader(key, candidates).read(iteration))
      found.push_back(*std::move(selection));
  }
  return found;
}

bool keeps_nans(const NodePtr& code, const Variable& variable) {
  return nullptr != find_node(code, [&](const Node& statement) {
           const Node* change = assignment_in(statement);
           if (!change || root_variable(change->target()) != &variable) return false;
           const Node& value = *without_conversions(change->assigned());
           return (value.is(Kind::kConditional) && loaded_variable(value.then_side()) == &variable) ||
                  value.is(Kind::kCall, "std::max") || value.is(Kind::kCall, "std::min");
         });
}

}  // namespace autotune::rewriter
