// Says an expression again in terms of what held some statements earlier, so that a check can be made there.
//
//   int k = row * n;  x[k + j]   becomes   x[row * n + j]
#pragma once

#include <map>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

class Definitions {
 public:
  // `changing` are variables whose value at the start cannot be used, such as those that a loop's body writes.
  explicit Definitions(Variables changing = {}) : unavailable_(std::move(changing)) {}

  // Takes the statements from the start on, in order.
  void pass(const NodePtr& statement);
  // For an expression inside a statement: what that statement writes may have either value.
  Definitions inside(const NodePtr& statement) const;

  // Lets a loop's counter stand in what is said again, inside that loop.
  void allow(const Variable* counter);

  // Null if the expression reads memory, has an effect, or uses a variable that cannot be said again.
  NodePtr meaning_of(const NodePtr& expression) const;
  // The same, for a copy that is evaluated beside the expression and must agree with it. So it may not add floats.
  NodePtr at_start(const NodePtr& expression) const;

 private:
  struct Definition {
    NodePtr value;
    VariablePtr copy;  // that stands in `value` for the copy of a merged thread
  };

  void define(const Variable* variable, const NodePtr& value, const VariablePtr& copy);

  Variables unavailable_;
  bool has_new_names_ = false;  // of types or constants, which the tree does not follow to their declaration
  std::map<const Variable*, Definition> definitions_;
};

// Whether an expression without effects may be evaluated where the program would have skipped it.
bool is_harmless(const NodePtr& expression);

// The compiler may fuse a product with a sum in one copy of such code and not in another, and then the two disagree.
bool may_add_floats(const NodePtr& tree);

// The tree with each read of the variable replaced.
NodePtr substitute(const NodePtr& tree, const Variable* variable, const NodePtr& value);

}  // namespace autotune::rewriter
