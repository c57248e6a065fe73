// The variables that get their value once, and so can be read, or said again, anywhere after that.
#pragma once

#include <map>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

class SteadyVariables {
 public:
  SteadyVariables(const Function& kernel, const NodePtr& body);

  // Whether the expression has the same value wherever its variables are in scope, and can be evaluated at will.
  bool is_steady(const NodePtr& expression) const;

  // What a steady variable was set to, if that is steady too. Else null.
  NodePtr definition(const Variable* variable) const;

  // With threadIdx spelled out wherever it lies behind a variable. Null if it may lie behind one that is not steady;
  // those in `uniform` are known not to hide it.
  NodePtr with_thread_index(const NodePtr& expression, const Variables& uniform) const;

 private:
  std::map<const Variable*, NodePtr> values_;  // null for a parameter
};

}  // namespace autotune::rewriter
