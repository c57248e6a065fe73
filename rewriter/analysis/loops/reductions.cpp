#include "rewriter/analysis/loops/reductions.h"

#include <algorithm>
#include <optional>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

using Operation = Reduction::Operation;

struct Update {
  Operation operation;
  std::vector<Reduction::Term> terms;
};

class UpdateReader {
 public:
  explicit UpdateReader(const Variable& variable) : variable_(variable) {}

  std::optional<Update> read(const NodePtr& statement) const {
    if (!has_text(statement)) return std::nullopt;
    if (statement->is(Kind::kIf)) return read_branch(*statement);
    const Node* change = change_in(*statement);
    if (!change) return std::nullopt;
    if (change->is(Kind::kIncrement)) return Update{Operation::kSum, {{nullptr, change->text == "--"}}};
    const NodePtr& value = change->assigned();
    if (change->text != "=") {
      const std::string op = change->text.substr(0, change->text.size() - 1);
      if (!operation_of(op) || !is_term(value)) return std::nullopt;
      return Update{*operation_of(op), {{value, op == "-"}}};
    }
    const Node& result = *without_conversions(value);
    if (result.is(Kind::kConditional)) return read_choice(result.condition(), result.then_side(), result.else_side());
    if (result.is(Kind::kCall)) return read_call(result);
    const std::optional<Operation> operation = result.is(Kind::kBinary) ? operation_of(result.text) : std::nullopt;
    std::vector<Reduction::Term> terms;
    if (!operation || !add_terms(value, *operation, terms)) return std::nullopt;
    return Update{*operation, terms};
  }

 private:
  static std::optional<Operation> operation_of(const std::string& op) {
    if (op == "+" || op == "-") return Operation::kSum;
    if (op == "^") return Operation::kXor;
    if (op == "&") return Operation::kAnd;
    return op == "|" ? std::optional(Operation::kOr) : std::nullopt;
  }

  // The assignment or increment that the statement is, if it is of the variable.
  const Node* change_in(const Node& statement) const {
    const Node* change = statement.is(Kind::kExpression) ? without_parens(statement[0]).get() : nullptr;
    const bool is_change = change && (change->is(Kind::kAssign) || change->is(Kind::kIncrement));
    return is_change && without_parens(change->target())->variable.get() == &variable_ ? change : nullptr;
  }

  bool is_itself(const NodePtr& value) const { return loaded_variable(value) == &variable_; }

  bool is_term(const NodePtr& value) const {
    const Node& bare = *without_conversions(value);
    return value->type->is_integral() && bare.type->is_integral() && !(bare.is(Kind::kCall) && bare.implicit) &&
           has_text(value) && !mention_of(value, variable_) && effects_of(value).is_pure();
  }

  bool has_its_type(const NodePtr& value) const {
    const Type& type = *value->type;
    return type.kind == Type::Kind::kInteger && type.bytes == variable_.type->bytes &&
           type.is_signed == variable_.type->is_signed;
  }

  // Of `s + a - b`, or of `a + s`.
  bool add_terms(const NodePtr& value, Operation operation, std::vector<Reduction::Term>& terms) const {
    if (is_itself(value)) return true;
    const Node& node = *without_conversions(value);
    if (!node.is(Kind::kBinary) || operation_of(node.text) != operation) return false;
    const bool is_on_left = mention_of(node[0], variable_) != nullptr;
    const NodePtr& term = node[is_on_left ? 1 : 0];
    if (!is_term(term) || (!is_on_left && node.text == "-") || !add_terms(node[is_on_left ? 0 : 1], operation, terms))
      return false;
    terms.push_back({term, node.text == "-"});
    return true;
  }

  // The operand that is not the variable, if the two meet in the variable's type.
  NodePtr rival_in(const Node& node) const {
    if (node.children.size() != 2 ||
        !std::ranges::all_of(node.children, [&](const NodePtr& each) { return has_its_type(each); }))
      return nullptr;
    const NodePtr rival = is_itself(node[0]) ? node[1] : is_itself(node[1]) ? node[0] : nullptr;
    return rival && is_term(rival) ? rival : nullptr;
  }

  std::optional<Update> read_call(const Node& call) const {
    if (call.callee || call.traits != 0 || !rival_in(call)) return std::nullopt;
    if (call.text == "min") return Update{Operation::kLeast, {}};
    return call.text == "max" ? std::optional(Update{Operation::kMost, {}}) : std::nullopt;
  }

  // The variable becomes `then` if the condition holds, and else `otherwise`, which is null if it stays.
  std::optional<Update> read_choice(const NodePtr& condition, const NodePtr& then, const NodePtr& otherwise) const {
    const Node& test = *without_conversions(condition);
    const bool is_less = test.is(Kind::kBinary, "<") || test.is(Kind::kBinary, "<=");
    const NodePtr rival =
        is_less || test.is(Kind::kBinary, ">") || test.is(Kind::kBinary, ">=") ? rival_in(test) : nullptr;
    const bool keeps_if_true = is_itself(then);
    const NodePtr& taken = keeps_if_true ? otherwise : then;
    if (!rival || !taken || !has_its_type(taken) || (!keeps_if_true && otherwise && !is_itself(otherwise)) ||
        !same_expression(without_conversions(taken), without_conversions(rival)))
      return std::nullopt;
    const bool takes_left = is_itself(test[0]) == keeps_if_true;
    return Update{takes_left == is_less ? Operation::kLeast : Operation::kMost, {}};
  }

  std::optional<Update> read_branch(const Node& branch) const {
    const Nodes then = without_comments(statements_of(branch.then_side()));
    const Node* change = then.size() == 1 ? change_in(*then[0]) : nullptr;
    if (!change || !change->is(Kind::kAssign, "=") || !branch.else_side()->is(Kind::kEmpty) || !branch.text.empty())
      return std::nullopt;
    return read_choice(branch.condition(), change->assigned(), nullptr);
  }

  const Variable& variable_;
};

// False if the tree mentions the variable in another way.
bool add_updates(const NodePtr& tree, Reduction& reduction) {
  if (!mention_of(tree, *reduction.variable)) return true;
  if (!tree->is_statement()) return false;
  if (const std::optional<Update> update = UpdateReader(*reduction.variable).read(tree)) {
    if (reduction.updates.empty()) reduction.operation = update->operation;
    reduction.updates[tree.get()] = update->terms;
    return reduction.operation == update->operation;
  }
  // A loop's header takes no statements in the place of one.
  if (tree->is(Kind::kFor) && mention_of(tree->start(), *reduction.variable)) return false;
  return std::ranges::all_of(tree->children, [&](const NodePtr& child) { return add_updates(child, reduction); });
}

}  // namespace

std::vector<Reduction> integer_reductions(const NodePtr& iteration) {
  Variables unseen = effects_of(iteration).writes;
  std::vector<Reduction> found;
  visit(iteration, [&](const NodePtr& node) {
    if (!node->variable || unseen.erase(node->variable.get()) == 0 || node->is(Kind::kDeclarator)) return;
    const Type& type = *node->variable->type;
    const bool is_integer = type.kind == Type::Kind::kInteger && !type.is_enum && (type.bytes == 4 || type.bytes == 8);
    Reduction reduction{node->variable, Operation::kSum, {}};
    if (is_integer && is_own(node->variable.get()) && !node->variable->is_reference && !type.is_volatile &&
        add_updates(iteration, reduction))
      found.push_back(std::move(reduction));
  });
  return found;
}

}  // namespace autotune::rewriter
