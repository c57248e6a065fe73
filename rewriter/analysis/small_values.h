// The 64-bit integers that surely lie from 0 to below 2^32: what is left of a flat index when its digits are taken out.
//
// The index analysis cannot tell, since it takes a 32-bit value that has wrapped around for one that has not. Here
// each such value is an atom, so equal polynomials are equal numbers.
#pragma once

#include <set>

#include "rewriter/analysis/index.h"
#include "rewriter/analysis/launch_values.h"

namespace autotune::rewriter {

class SmallValues {
 public:
  SmallValues(const ParsedKernel& kernel, const SteadyVariables& steady) : kernel_(kernel), steady_(steady) {}

  bool has(const NodePtr& expression);
  // The answers so far hold where these are in range.
  const std::set<LaunchRule::Product>& divisors() const { return divisors_; }

 private:
  Index exact(const NodePtr& expression);
  Index divided(const Node& division);
  Index leaf(const NodePtr& expression);

  const ParsedKernel& kernel_;
  const SteadyVariables& steady_;
  Atoms atoms_;
  std::map<const Variable*, Index> variables_;
  std::vector<std::pair<NodePtr, Index>> leaves_;
  std::set<Index> small_;
  std::set<LaunchRule::Product> divisors_;
};

}  // namespace autotune::rewriter
