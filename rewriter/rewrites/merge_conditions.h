// What the index analysis knows of the conditions of the branches and loops that are being merged.
#pragma once

#include <map>
#include <optional>

#include "rewriter/analysis/accesses.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// `body` is analysed. The statements that are asked about are those of `logical`, which has the same branches and
// loops.
class BranchConditions {
 public:
  BranchConditions(const Variant& variant, NodePtr body, NodePtr logical);

  // Whether the sides of the statement's comparison are equally far apart in all threads.
  bool compares_alike(const Node& statement);

  // Whether it differs between threads only in ways that are modelled.
  bool is_regular(const Node& statement) const;
  bool is_same_in_block(const Node& statement) const;
  bool is_same_in_warp(const Node& statement) const;

 private:
  using Conditions = std::map<const Node*, Index>;

  Conditions conditions_of(const Analysis& analysis, const NodePtr& analysed) const;
  unsigned dependence_of(const Node& statement) const;

  const Variant& variant_;
  NodePtr body_;
  NodePtr logical_;
  Analysis analysis_;
  Conditions conditions_;
  std::optional<Analysis> exact_analysis_;  // made when it is first needed
  Conditions exact_conditions_;
};

}  // namespace autotune::rewriter
