#include "rewriter/normalize/returns.h"

#include <algorithm>

#include "rewriter/analysis/names.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

bool always_returns(const NodePtr& statement) {
  if (statement->is(Kind::kIf)) return always_returns(statement->then_side()) && always_returns(statement->else_side());
  return statement->is(Kind::kReturn) ||
         (statement->is(Kind::kBlock) && std::ranges::any_of(statement->children, always_returns));
}

// A side's own statements, and after them those that follow the branch, out of sight of its names.
Nodes followed_by(const NodePtr& side, const Nodes& rest) {
  if (always_returns(side) || rest.empty()) return statements_of(side);
  const bool hides_names = share_a_name(names_declared(side), names_used(build::sequence(rest))) ||
                           share_a_name(names_declared(side), names_declared(build::sequence(rest)));
  Nodes all = hides_names ? Nodes{build::block({side})} : statements_of(side);
  all.insert(all.end(), rest.begin(), rest.end());
  return all;
}

}  // namespace

std::optional<Nodes> without_returns(const Nodes& statements, const std::function<NodePtr(const Node&)>& in_place_of) {
  const auto first = std::ranges::find_if(statements, [](const NodePtr& each) { return effects_of(each).returns; });
  Nodes result(statements.begin(), first);
  if (first == statements.end()) return result;
  const Node& node = **first;
  const Nodes rest(first + 1, statements.end());
  const bool goes_on = !always_returns(*first) && !without_comments(rest).empty();
  if (!has_text(*first) || !can_take_apart(*first)) return std::nullopt;

  if (node.is(Kind::kReturn)) {
    result.push_back(in_place_of(node));
  } else if (node.is(Kind::kBlock) && !goes_on) {
    const std::optional<Nodes> inside = without_returns(node.children, in_place_of);
    if (!inside) return std::nullopt;
    result.push_back(build::block(*inside));
  } else if (node.is(Kind::kIf) && (!goes_on || always_returns(node.then_side()) || always_returns(node.else_side()))) {
    const auto then = without_returns(followed_by(node.then_side(), goes_on ? rest : Nodes{}), in_place_of);
    const auto otherwise = without_returns(followed_by(node.else_side(), goes_on ? rest : Nodes{}), in_place_of);
    if (!then || !otherwise) return std::nullopt;
    Node branch = *build::if_else(node.condition(), build::block(*then),
                                  otherwise->empty() ? build::empty() : build::block(*otherwise));
    branch.text = node.text;
    result.push_back(build::make(branch));
  } else {
    return std::nullopt;
  }
  return result;
}

}  // namespace autotune::rewriter
