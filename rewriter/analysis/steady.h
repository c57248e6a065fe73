// The variables that get their value once, and so can be read, or said again, anywhere after that.
#pragma once

#include <map>
#include <set>
#include <string>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

// A fetch counts as no access to memory, but it faults in a thread whose handle means nothing.
bool fetches_texture(const NodePtr& node);

class SteadyVariables {
 public:
  SteadyVariables(const Function& kernel, const NodePtr& body);

  // Whether the expression has the same value wherever its variables are in scope, and can be evaluated at will.
  bool is_steady(const NodePtr& expression) const;

  bool is_unchanged(const Variable* variable) const { return values_.contains(variable); }

  // What an unchanged variable was set to, whatever that is. Null for a parameter, and for any other variable.
  NodePtr only_value(const Variable* variable) const { return is_unchanged(variable) ? values_.at(variable) : nullptr; }
  // What a steady variable was set to, if that is steady too. Else null.
  NodePtr definition(const Variable* variable) const;

  // With threadIdx spelled out wherever it lies behind a variable. Null if it may lie behind one that is not steady;
  // those in `uniform` are known not to hide it.
  NodePtr with_thread_index(const NodePtr& expression, const Variables& uniform) const;

 private:
  std::map<const Variable*, NodePtr> values_;  // null for a parameter
  std::set<std::string> hidden_;               // names that are declared anew after a use
};

}  // namespace autotune::rewriter
