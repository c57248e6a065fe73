// What the index analysis knows of the conditions of the branches and loops that are being merged.
#pragma once

#include <map>
#include <optional>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// `body` is analysed. The statements that are asked about are those of `logical`, which has the same branches and
// loops.
class BranchConditions {
 public:
  BranchConditions(const Variant& variant, NodePtr body, NodePtr logical);

  // Whether the sides of the statement's comparison are equally far apart in all threads.
  bool compares_alike(const Node& statement);

  // What the statement's condition varies with.
  Dependence of(const Node& statement) const;

 private:
  using Conditions = std::map<const Node*, Index>;

  Conditions conditions_of(const Analysis& analysis, const NodePtr& analysed) const;

  const Variant& variant_;
  NodePtr body_;
  NodePtr logical_;
  const Analysis& analysis_;
  Conditions conditions_;
  std::optional<Conditions> exact_conditions_;  // made when they are first needed
};

}  // namespace autotune::rewriter
