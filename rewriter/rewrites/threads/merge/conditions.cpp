#include "rewriter/rewrites/threads/merge/conditions.h"

#include <utility>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

Nodes controls_of(const NodePtr& body) {
  Nodes controls;
  visit(body, [&](const NodePtr& node) {
    if (node->is(Kind::kIf) || node->is(Kind::kFor)) controls.push_back(node);
  });
  return controls;
}

// Polynomials know nothing of wrap-around. In this tree the analysis sees through signed arithmetic only. A step such
// as `i += TILE` stays, or nothing would be known inside its loop.
NodePtr with_only_exact_arithmetic(const NodePtr& node) {
  if (node->is(Kind::kAssign) && node->text != "=" && (*node)[1]->type->is_signed) return node;
  Nodes children;
  for (const NodePtr& child : node->children) children.push_back(with_only_exact_arithmetic(child));
  NodePtr result = with_children(node, children);
  if (node->is_statement() || !node->type || node->type->kind != Type::Kind::kInteger) return result;

  const auto is_exact = [](const Type& type) { return type.is_signed && type.bytes >= 4; };
  const bool computes = node->is(Kind::kBinary) || node->is(Kind::kUnary);
  const bool converts = node->is(Kind::kCast) && (!is_exact(*node->type) || !is_exact(*children[0]->type) ||
                                                  children[0]->type->bytes > node->type->bytes);
  const bool is_hidden = (computes && !is_exact(*node->type)) || converts || node->callee;
  return is_hidden ? build::make({.kind = Kind::kOpaque, .children = {result}, .type = node->type}) : result;
}

bool has_uniform_gap(const std::map<const Node*, Index>& conditions, const Node& statement) {
  const Atom* less = conditions.contains(&statement) ? conditions.at(&statement).atom() : nullptr;
  return less && less->op == Op::kLess && (less->operands[0] - less->operands[1]).dependence().is_same_in_launch();
}

}  // namespace

BranchConditions::BranchConditions(const Variant& variant, NodePtr body, NodePtr logical)
    : variant_(variant),
      body_(std::move(body)),
      logical_(std::move(logical)),
      analysis_(facts_of(variant, body_)),
      conditions_(conditions_of(analysis_, body_)) {}

BranchConditions::Conditions BranchConditions::conditions_of(const Analysis& analysis, const NodePtr& analysed) const {
  const Nodes before = controls_of(analysed);
  Conditions conditions;
  for (std::size_t index = 0; const NodePtr& control : controls_of(logical_)) {
    const auto known = analysis.conditions.find(before[index++].get());
    if (known != analysis.conditions.end()) conditions[control.get()] = known->second;
  }
  return conditions;
}

bool BranchConditions::compares_alike(const Node& statement) {
  if (!has_uniform_gap(conditions_, statement)) return false;
  if (!exact_conditions_) {
    const NodePtr exact = with_only_exact_arithmetic(body_);
    exact_conditions_ = conditions_of(facts_of(variant_, exact), exact);
  }
  return has_uniform_gap(*exact_conditions_, statement);
}

Dependence BranchConditions::of(const Node& statement) const {
  return conditions_.contains(&statement) ? conditions_.at(&statement).dependence()
                                          : Dependence{Dependence::kEverything};
}

}  // namespace autotune::rewriter
