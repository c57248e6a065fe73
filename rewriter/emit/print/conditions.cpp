#include "rewriter/emit/print/conditions.h"

#include <algorithm>

#include "rewriter/analysis/names.h"
#include "rewriter/emit/code/overlap_checks.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

bool is_new_branch(const Node& node) {
  return node.is(Kind::kIf) && !node.parsed && node.text.empty() && node.role != Role::kByLeader;
}

// The user's own `a && b` stays one term, and so keeps its text.
Nodes terms_of(const NodePtr& condition) {
  if (condition->parsed || !condition->is(Kind::kBinary, "&&")) return {condition};
  Nodes terms = terms_of((*condition)[0]);
  std::ranges::move(terms_of((*condition)[1]), std::back_inserter(terms));
  return terms;
}

// Without an `else`.
bool is_lone_branch(const NodePtr& node) {
  const bool is_users = node->is(Kind::kIf) && node->parsed && node->text.empty() && can_take_apart(node);
  return (is_new_branch(*node) || is_users) && node->else_side()->is(Kind::kEmpty);
}

NodePtr joined_with_inner(const NodePtr& outer) {
  const auto can_join = [](const NodePtr& each) {
    return is_lone_branch(each) && effects_of(each->condition()).is_pure();
  };
  const NodePtr& then = outer->then_side();
  const Nodes inside = then->parsed ? Nodes{then} : build::flat_statements(then);
  if (inside.size() != 1 || !can_join(outer) || !can_join(inside[0])) return outer;
  NodePtr both = outer->condition();
  for (const NodePtr& term : terms_of(inside[0]->condition())) both = build::binary(both, "&&", term);
  if (inside[0]->parsed) return with_child(inside[0], 0, both);
  return with_children(outer, {both, inside[0]->then_side(), outer->else_side()});
}

NodePtr with_one_skip(const NodePtr& copies) {
  const Nodes body = copies->body()->parsed ? Nodes{} : build::flat_statements(copies->body());
  if (body.size() != 1 || body[0]->parsed || !is_lone_branch(body[0]) || body[0]->then_side()->parsed) return copies;
  Nodes inside = build::flat_statements(body[0]->then_side());
  if (inside.empty() || !is_lone_branch(inside[0]) || !inside[0]->then_side()->is(Kind::kContinue)) return copies;
  inside[0] =
      with_child(inside[0], 0, build::binary(build::negation(body[0]->condition()), "||", inside[0]->condition()));
  return with_body(copies, build::block(inside));
}

class Namer {
 public:
  Namer(const Variant& variant, const NodePtr& body) : variant_(variant), body_(body) {}

  // An outer branch gets its name first.
  NodePtr named(const NodePtr& statement) {
    const std::string name = is_new_branch(*statement) && is_long(statement->condition()) ? new_name() : "";
    Nodes parts;
    for (const NodePtr& part : statement->children) parts.push_back(part->is_statement() ? named(part) : part);
    NodePtr result = with_children(statement, parts);
    if (name.empty()) return result;
    Nodes terms;
    for (const NodePtr& term : terms_of(result->condition())) add_once(terms, term);
    Type type = *bool_type();
    type.is_const = true;
    const VariablePtr variable = build::variable(name, std::make_shared<Type>(type));
    return build::block(
        {build::declaration(variable, build::conjunction(terms)), with_child(result, 0, build::value_of(variable))});
  }

 private:
  bool is_long(const NodePtr& condition) const {
    const auto checks_overlap = [&](const NodePtr& term) { return is_overlap_check(variant_, *term); };
    return std::ranges::count_if(terms_of(condition), checks_overlap) > 1 && effects_of(condition).is_pure();
  }

  std::string new_name() {
    if (taken_.empty()) {
      taken_ = names_used(body_);
      taken_.merge(names_declared(body_));
    }
    const std::string wish = "can_reorder";
    std::string name = wish;
    for (int number = 2; variant_.kernel->names_in_kernel.contains(name) || !taken_.insert(name).second; ++number)
      name = wish + std::to_string(number);
    return name;
  }

  const Variant& variant_;
  const NodePtr& body_;
  Names taken_;
};

}  // namespace

NodePtr with_plain_conditions(const Variant& variant, const NodePtr& body) {
  return Namer(variant, body).named(transform(body, [](const Node& was, const NodePtr& now) {
    return is_new_branch(was) ? joined_with_inner(now) : was.is(Kind::kCopies) ? with_one_skip(now) : now;
  }));
}

}  // namespace autotune::rewriter
