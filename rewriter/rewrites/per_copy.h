// The variables of which each copy of a merged thread has its own, and the loops that run a statement for each copy.
#pragma once

#include <map>
#include <string>

#include "rewriter/rewrites/merge_statements.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

class PerCopy {
 public:
  PerCopy(Variant& variant, const Copies& copies) : variant_(variant), copies_(copies) {}

  void add(const Variable& variable);
  std::size_t size() const { return names_.size(); }

  // Whether the copies may compute different values in it, or must each have its effect.
  bool differs(const NodePtr& node) const;

  // With a copy index on each per-copy variable that it does not itself declare.
  NodePtr indexed(const NodePtr& node) const;

  // A loop that runs the statements for one copy after another. What they write becomes per-copy. A return in them
  // ends only that copy's turn, so they must be the kernel's last.
  NodePtr in_turn(const Nodes& statements);

  // False for a statement that declares what the copies can neither share nor keep in an array, such as a reference.
  bool can_declare(const NodePtr& statement) const;
  // A declaration's variables as arrays over the copies where need be, and the loops that give them their values.
  NodePtr declare(const NodePtr& declaration);
  // The same for the parameters that the kernel changes.
  NodePtr copy_parameters() const;

 private:
  NodePtr loop(const NodePtr& body) const;
  NodePtr array_declaration(const VariablePtr& variable, NodePtr value) const;
  NodePtr declare_one(const Node& declarator);

  Variant& variant_;
  const Copies& copies_;
  std::map<const Variable*, std::string> names_;  // of their arrays
};

}  // namespace autotune::rewriter
