#include "rewriter/emit/print/statement_list.h"

#include <algorithm>

#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

bool is_new_sequence(const Node& node) { return node.is(Kind::kSequence) && !node.parsed; }

NodePtr refilled(const NodePtr& list, Nodes::const_iterator& next) {
  Nodes parts;
  for (const NodePtr& part : list->children) parts.push_back(is_new_sequence(*part) ? refilled(part, next) : *next++);
  return with_children(list, list->parsed ? parts : build::sequence(parts)->children);
}

}  // namespace

Nodes listed_statements(const NodePtr& block) {
  Nodes statements;
  for (const NodePtr& part : block->children)
    std::ranges::move(is_new_sequence(*part) ? listed_statements(part) : Nodes{part}, std::back_inserter(statements));
  return statements;
}

NodePtr with_listed_statements(const NodePtr& block, const Nodes& statements) {
  auto next = statements.begin();
  return refilled(block, next);
}

}  // namespace autotune::rewriter
