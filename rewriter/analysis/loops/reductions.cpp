#include "rewriter/analysis/loops/reductions.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <set>

#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using Operation = Reduction::Operation;

struct Update {
  Operation operation;
  std::vector<Reduction::Term> terms;
  std::set<std::int64_t> reached;  // as in Reduction
};

// Where in its variable the object may start.
std::set<std::int64_t> offsets_of(const NodePtr& object) {
  if (!object->selects_part()) return {0};
  const Node& node = *object;
  const std::optional<std::int64_t> index = node.is(Kind::kSubscript) ? constant_value(node[1]) : 0;
  std::set<std::int64_t> offsets;
  for (const std::int64_t outer : offsets_of(node[0])) {
    for (std::int64_t each = index.value_or(0); each < (index ? *index + 1 : node[0]->type->extent); ++each)
      offsets.insert(outer + (node.is(Kind::kMember) ? node.value.value_or(0) : each * node.type->bytes));
  }
  return offsets;
}

// The assignment or increment that the statement is, if it is of the variable or a part of it.
const Node* change_in(const Node& statement, const Variable& variable) {
  const Node* change = statement.is(Kind::kExpression) ? without_parens(statement[0]).get() : nullptr;
  const bool is_change = change && (change->is(Kind::kAssign) || change->is(Kind::kIncrement));
  return is_change && root_variable(change->target()) == &variable ? change : nullptr;
}

class IntegerUpdate {
 public:
  explicit IntegerUpdate(const Variable& variable) : variable_(variable) {}

  std::optional<Update> read(const NodePtr& statement) const {
    if (!has_text(statement)) return std::nullopt;
    if (statement->is(Kind::kIf)) return read_branch(*statement);
    const Node* change = change_in(*statement, variable_);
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
    const Node* change = then.size() == 1 ? change_in(*then[0], variable_) : nullptr;
    if (!change || !change->is(Kind::kAssign, "=") || !branch.else_side()->is(Kind::kEmpty) || !branch.text.empty())
      return std::nullopt;
    return read_choice(branch.condition(), change->assigned(), nullptr);
  }

  const Variable& variable_;
};

// A maximum passes over a NaN, and takes +0 for greater than -0, so it is the same in any order.
std::optional<Operation> operation_of_call(const Node& call) {
  static const std::map<std::string, Operation> kFunctions{
      {"fma", Operation::kSum},      {"fmaf", Operation::kSum},      {"__fmaf_rn", Operation::kSum},
      {"__fma_rn", Operation::kSum}, {"__fadd_rn", Operation::kSum}, {"__dadd_rn", Operation::kSum},
      {"fmin", Operation::kLeast},   {"fminf", Operation::kLeast},   {"min", Operation::kLeast},
      {"fmax", Operation::kMost},    {"fmaxf", Operation::kMost},    {"max", Operation::kMost}};
  const auto found = kFunctions.find(call.text);
  const bool is_known = call.is(Kind::kCall) && !call.callee && call.traits == 0 && found != kFunctions.end();
  return is_known ? std::optional(found->second) : std::nullopt;
}

// Reads how one float among the variable's gets its new value.
class FloatUpdate {
 public:
  // `is_number` tells that float from others.
  FloatUpdate(const Variable& variable, std::function<bool(const NodePtr& object)> is_number)
      : variable_(variable), is_number_(std::move(is_number)) {}

  std::optional<Update> read_change(const Node& change) const {
    if (change.is(Kind::kIncrement)) return Update{Operation::kSum, {{nullptr, change.text == "--"}}};
    const NodePtr& value = change.assigned();
    if (change.text == "=") return read_value(value);
    const std::optional<Operation> operation = operation_of(change.text.substr(0, 1));
    if (!operation || !is_term(value)) return std::nullopt;
    return Update{*operation, {{value, change.text == "-="}}};
  }

  std::optional<Update> read_value(const NodePtr& value) const {
    for (const Operation operation : {Operation::kSum, Operation::kProduct, Operation::kLeast, Operation::kMost}) {
      if (is_itself(value) || !gathers(value, operation)) continue;
      Update update{operation};
      if (!add_terms(value, operation, update.terms)) update.terms.clear();
      return update;
    }
    return std::nullopt;
  }

 private:
  static std::optional<Operation> operation_of(const std::string& op) {
    if (op == "+" || op == "-") return Operation::kSum;
    return op == "*" ? std::optional(Operation::kProduct) : std::nullopt;
  }

  bool is_itself(const NodePtr& value) const {
    const Node& read = *without_conversions(value);
    return read.is(Kind::kLoad) && value->type->kind == Type::Kind::kFloat && value->type->bytes >= read.type->bytes &&
           is_number_(read.target());
  }

  bool is_term(const NodePtr& value) const { return has_text(value) && !mention_of(value, variable_); }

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

  // Whether the value is the float itself, with nothing or with terms of that operation.
  bool gathers(const NodePtr& value, Operation operation) const {
    if (is_itself(value)) return true;
    const Node& node = *without_conversions(value);
    if (node.type->kind != Type::Kind::kFloat || node.callee || node.traits != 0) return false;
    if (node.is(Kind::kConditional))
      return is_term(node.condition()) && gathers(node.then_side(), operation) && gathers(node.else_side(), operation);
    if ((node.is(Kind::kBinary) ? operation_of(node.text) : operation_of_call(node)) != operation) return false;
    // Only the left side of a difference, and the last of fma's three arguments, count as they are.
    for (std::size_t own = node.children.size() == 3 ? 2 : 0; own < (node.text == "-" ? 1 : node.children.size());
         ++own) {
      const auto is_other = [&](const NodePtr& each) { return &each == &node[own] || is_term(each); };
      if (std::ranges::all_of(node.children, is_other)) return gathers(node[own], operation);
    }
    return false;
  }

  const Variable& variable_;
  std::function<bool(const NodePtr&)> is_number_;
};

NodePtr add_updates(const NodePtr& tree, Reduction& reduction);

// With subscripts that have no effect, and do not depend on the variable.
bool is_part_of(const NodePtr& object, const Variable& variable) {
  const auto is_variable = [&](const Node& node) { return node.variable.get() == &variable; };
  return root_variable(object) == &variable && count_nodes(object, is_variable) == 1 && effects_of(object).is_pure();
}

// The parameter that a call gives the variable or a part of it, if nothing else among the arguments mentions that.
VariablePtr parameter_for(const Node& call, const Variable& variable, Kind passing) {
  if (!call.callee || call.children.size() != call.callee->parameters.size()) return nullptr;
  VariablePtr found;
  for (std::size_t index = 0; index < call.children.size(); ++index) {
    const Node& argument = *without_parens(call[index]);
    if (!mention_of(call[index], variable)) continue;
    if (found || !argument.is(passing) || !is_part_of(argument.target(), variable)) return nullptr;
    found = call.callee->parameters[index];
    // One for a base class would have other members.
    const Type& wanted = found->is_reference || passing == Kind::kModify ? *found->type->element : *found->type;
    if (found->escaped || found->hidden_use || wanted.bytes != argument.target()->type->bytes) return nullptr;
  }
  return found;
}

// `sum += pull` with the user's operator, or any function that only updates what it is lent.
std::optional<Update> read_lending(const Node& call, const Variable& variable) {
  Reduction inner{parameter_for(call, variable, Kind::kModify), Operation::kSum, {}};
  if (!inner.variable || add_updates(call.callee->body, inner) || inner.updates.empty()) return std::nullopt;
  Update update{inner.operation};
  const NodePtr lent =
      *std::ranges::find_if(call.children, [&](const NodePtr& each) { return mention_of(each, variable) != nullptr; });
  for (const std::int64_t outer : offsets_of(without_parens(lent)->target()))
    for (const std::int64_t offset : inner.reached) update.reached.insert(outer + offset);
  return update;
}

// `sum = sum + pull` with the user's operator, which returns `make_float2(a.x + b.x, a.y + b.y)`.
std::optional<Update> read_vector(const Node& call, const Variable& variable) {
  const VariablePtr parameter = parameter_for(call, variable, Kind::kLoad);
  const Nodes body = parameter ? without_comments(statements_of(call.callee->body)) : Nodes{};
  if (!variable.type->is_vector() || body.size() != 1 || !body[0]->is(Kind::kReturn)) return std::nullopt;
  const Node& made = *without_parens((*body[0])[0]);
  const bool lists_members = made.is(Kind::kList) || (made.is(Kind::kCall) && !made.callee && made.traits == 0 &&
                                                      made.text.starts_with("make_"));
  if (!lists_members || std::ssize(made.children) != variable.type->extent) return std::nullopt;
  std::set<Operation> operations;
  std::set<std::int64_t> reached;
  for (std::size_t index = 0; index < made.children.size(); ++index) {
    const auto is_member = [&](const NodePtr& object) {
      return root_variable(object) == parameter.get() &&
             without_parens(object)->is(Kind::kMember, std::string(1, "xyzw"[index]));
    };
    const std::optional<Update> update = FloatUpdate(*parameter, is_member).read_value(made[index]);
    if (!update) return std::nullopt;
    operations.insert(update->operation);
    reached.insert(static_cast<std::int64_t>(index) * variable.type->element->bytes);
  }
  return operations.size() == 1 ? std::optional(Update{*operations.begin(), {}, reached}) : std::nullopt;
}

std::optional<Update> read_update(const NodePtr& statement, const Variable& variable) {
  if (variable.type->is_integral()) return IntegerUpdate(variable).read(statement);
  if (!statement->is(Kind::kExpression) || !has_text(statement)) return std::nullopt;
  const Node* change = change_in(*statement, variable);
  if (!change) return read_lending(*without_parens((*statement)[0]), variable);
  const NodePtr& target = change->target();
  if (change->is(Kind::kAssign, "=") && without_parens(target)->is(Kind::kVariable) && target->type->is_vector())
    return read_vector(*without_parens(change->assigned()), variable);
  // A term may not move the part that the statement is about.
  if (target->type->kind != Type::Kind::kFloat || !is_part_of(target, variable) ||
      (change->is(Kind::kAssign) && effects_of(target).is_changed_by(effects_of(change->assigned()))))
    return std::nullopt;
  std::optional<Update> update = FloatUpdate(variable, [&](const NodePtr& object) {
                                   return same_expression(object, target);
                                 }).read_change(*change);
  if (update) update->reached = offsets_of(target);
  return update;
}

// Gives the first part of the tree that mentions the variable in another way.
NodePtr add_updates(const NodePtr& tree, Reduction& reduction) {
  if (!mention_of(tree, *reduction.variable)) return nullptr;
  if (!tree->is_statement()) return tree;
  if (const std::optional<Update> update = read_update(tree, *reduction.variable)) {
    if (reduction.updates.empty()) reduction.operation = update->operation;
    reduction.updates[tree.get()] = update->terms;
    reduction.reached.insert(update->reached.begin(), update->reached.end());
    return reduction.operation == update->operation ? nullptr : tree;
  }
  // A loop's header takes no statements in the place of one.
  if (tree->is(Kind::kFor) && mention_of(tree->start(), *reduction.variable)) return tree;
  for (const NodePtr& child : tree->children)
    if (NodePtr other = add_updates(child, reduction)) return other;
  return nullptr;
}

bool add_floats(const NodePtr& object, Nodes& floats) {
  constexpr std::size_t kMostFloats = 32;
  const Type& type = *object->type;
  if (type.is_volatile) return false;
  if (type.kind == Type::Kind::kFloat) {
    floats.push_back(object);
    return floats.size() <= kMostFloats && type.bytes == floats[0]->type->bytes && (type.bytes == 4 || type.bytes == 8);
  }
  std::vector<Type::Member> members = type.members;
  for (std::int64_t index = std::ssize(members); type.is_vector() && index < type.extent; ++index)
    members.push_back({std::string(1, "xyzw"[index]), type.element, index * type.element->bytes});
  for (const Type::Member& member : members) {
    Node part{.kind = Kind::kMember, .children = {duplicate(object)}, .text = member.name, .type = member.type};
    part.value = member.offset;
    if (!add_floats(build::make(std::move(part)), floats)) return false;
  }
  for (std::int64_t index = 0; type.is_array() && index < type.extent; ++index)
    if (!add_floats(build::subscript(duplicate(object), build::constant(index)), floats)) return false;
  return !members.empty() || (type.is_array() && type.extent > 0);
}

}  // namespace

Nodes Reduction::numbers() const {
  Nodes floats = floats_in(build::name(variable));
  std::erase_if(floats, [&](const NodePtr& each) { return !reached.contains(*offsets_of(each).begin()); });
  return floats;
}

Variables Reductions::variables() const {
  Variables all;
  for (const std::vector<Reduction>* list : {&integers, &floats})
    for (const Reduction& reduction : *list) all.insert(reduction.variable.get());
  for (const Selection& selection : selections) {
    all.insert(selection.key.get());
    for (const VariablePtr& companion : selection.companions) all.insert(companion.get());
  }
  return all;
}

bool Reductions::depends_on_order() const { return !std::ranges::all_of(floats, &Reduction::is_idempotent); }

Reductions reductions_in(const NodePtr& iteration, const Node& loop) {
  Variables unseen = effects_of(iteration).writes;
  std::vector<VariablePtr> candidates;
  visit(iteration, [&](const NodePtr& node) {
    const Variable* variable = node->variable.get();
    if (!variable || unseen.erase(variable) == 0 || node->is(Kind::kDeclarator)) return;
    if (is_own(variable) && !variable->is_reference && !variable->type->is_volatile && !variable->type->is_enum &&
        !mention_of(loop.condition(), *variable) && !mention_of(loop.step(), *variable))
      candidates.push_back(node->variable);
  });
  Reductions found;
  std::vector<VariablePtr> others;
  for (const VariablePtr& variable : candidates) {
    const Type& type = *variable->type;
    const bool is_integer = type.kind == Type::Kind::kInteger && (type.bytes == 4 || type.bytes == 8);
    Reduction reduction{variable, Operation::kSum, {}};
    if ((is_integer || !floats_in(build::name(variable)).empty()) && !add_updates(iteration, reduction)) {
      (is_integer ? found.integers : found.floats).push_back(std::move(reduction));
    } else {
      others.push_back(variable);
    }
  }
  found.selections = selections_in(iteration, others);
  return found;
}

std::optional<Merger> as_merger(const Node& statement) {
  const Node* change = statement.is(Kind::kExpression) ? without_parens(statement[0]).get() : nullptr;
  if (!change || !change->is(Kind::kAssign) || change->type->kind != Type::Kind::kFloat) return std::nullopt;
  const NodePtr& target = change->target();
  const NodePtr& value = without_parens(change->assigned());
  const bool is_compound = change->text != "=";
  const std::string op = is_compound ? change->text.substr(0, 1) : value->is(Kind::kBinary) ? value->text : "";
  const std::optional<Operation> operation = op == "+"    ? Operation::kSum
                                             : op == "*"  ? Operation::kProduct
                                             : op.empty() ? operation_of_call(*value)
                                                          : std::nullopt;
  if (!operation || (!is_compound && value->children.size() != 2)) return std::nullopt;
  Nodes objects;
  for (const NodePtr& operand : is_compound ? Nodes{value} : value->children) {
    const Node& read = *without_parens(operand);
    if (!read.is(Kind::kLoad) || read.type->kind != Type::Kind::kFloat || read.type->bytes != target->type->bytes)
      return std::nullopt;
    objects.push_back(read.target());
  }
  if (!is_compound && same_expression(objects[1], target)) std::swap(objects[0], objects[1]);
  if (!is_compound && !same_expression(objects[0], target)) return std::nullopt;
  return Merger{*operation, target, objects.back()};
}

Nodes floats_in(const NodePtr& object) {
  Nodes floats;
  const bool is_dense =
      add_floats(object, floats) && std::ssize(floats) * floats[0]->type->bytes == object->type->bytes;
  return is_dense ? floats : Nodes{};
}

void refuse_carried(const NodePtr& iteration, const Node& loop, const Variable& variable) {
  const NodePtr mention = mention_of(iteration, variable);
  const bool has_floats = mention && is_own(&variable) && !floats_in(mention).empty();
  Reduction reduction{has_floats ? mention->variable : nullptr, Operation::kSum, {}};
  const NodePtr use = has_floats ? add_updates(iteration, reduction) : nullptr;
  if (!use)
    refuse(loop.line, fmt::format("one iteration hands '{}' to the next, and not as a reduction", variable.name));
  if (keeps_nans(iteration, variable))
    refuse(use->line, fmt::format("a NaN would take the place of '{}' here, so the order of the terms shows. fmaxf and "
                                  "fminf have no such order",
                                  variable.name));
  refuse(use->line, fmt::format("'{}' is used here before it is complete, as in a compensated sum or a running total, "
                                "so the order of its terms shows",
                                variable.name));
}

}  // namespace autotune::rewriter
