// The variables of which the copies of a merged thread have their own, and the loops that run a statement for each.
#pragma once

#include <map>
#include <string>

#include "rewriter/rewrites/threads/merge/copies.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class PerCopy {
 public:
  PerCopy(Variant& variant, const Copies& copies);

  const Copies& copies() const { return copies_; }
  CopyAxes all_axes() const { return (1U << copies_.size()) - 1; }
  CopyAxes block_axes() const { return block_axes_; }

  // A private variable gains a copy index along these axes, and a shared one along those of them that count blocks.
  void add(const Variable& variable, CopyAxes axes);
  const std::map<const Variable*, CopyAxes>& variables() const { return axes_; }

  // Along which the copies may compute different values in it, or must each have its effect.
  CopyAxes axes_of(const NodePtr& node) const;
  // The same, by what it mentions alone.
  CopyAxes axes_of_value(const NodePtr& node) const;

  // With copy indices on each private variable that has them, unless the node itself declares it.
  NodePtr indexed(const NodePtr& node) const;

  // Loops along the axes that run the statement for one copy after another. What it writes gains these axes. A return
  // in it ends only that copy's turn, so it must be the kernel's last.
  NodePtr in_turn(const NodePtr& statement, CopyAxes axes);

  // The loop along one axis of the copies, without its body.
  Node loop_along(int index) const;

  // False for a statement that declares what the copies can neither share nor keep in an array, such as a reference.
  bool can_declare(const NodePtr& statement) const;
  // The variable as an array over the copies.
  NodePtr array_declaration(const VariablePtr& variable, NodePtr value) const;
  // The same for the parameters that the kernel changes, with the loops that fill them.
  NodePtr copy_parameters() const;

 private:
  CopyAxes axes_of_variable(const Variable* variable) const;
  NodePtr loops(NodePtr body, CopyAxes axes) const;

  Variant& variant_;
  const Copies& copies_;
  CopyAxes block_axes_;
  std::map<const Variable*, CopyAxes> axes_;
  std::map<const Variable*, std::string> names_;  // of their arrays
};

}  // namespace autotune::rewriter
