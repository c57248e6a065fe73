#include "rewriter/rewrites/reuse/stage/activity.h"

#include "rewriter/tree/build.h"

namespace autotune::rewriter {

NodePtr Activity::condition() const {
  Nodes conditions;
  for (const Term& term : terms) conditions.push_back(duplicate(term.condition));
  return build::conjunction(conditions);
}

NodePtr Activity::masked(const Nodes& statements) const {
  return terms.empty() ? build::sequence(statements) : build::if_else(condition(), build::body(statements));
}

NodePtr Activity::implies(const NodePtr& consequence) const {
  return terms.empty() ? consequence : build::binary(build::negation(condition()), "||", build::grouped(consequence));
}

}  // namespace autotune::rewriter
