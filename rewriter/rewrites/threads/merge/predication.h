// Runs a statement for those copies of a merged thread that the original would have run it for.
//
// A copy sits out if its block lies past the grid's end, or if it has returned or branched away while the others go on
// to a barrier. One past the end may still do what cannot be seen: arithmetic, and accesses to its own shared arrays at
// the offsets that a real block uses. That keeps the checks out of inner loops.
#pragma once

#include "rewriter/emit/code/quantifiers.h"
#include "rewriter/rewrites/threads/merge/per_copy.h"

namespace autotune::rewriter {

// What is known about the copies at some statement.
struct Presence {
  bool is_in_grid = false;  // for all of them
  VariablePtr flag;         // that says which of them are here; at least one is. Null if all are
};

class Predication {
 public:
  Predication(Variant& variant, PerCopy& per_copy) : variant_(variant), per_copy_(per_copy) {}

  // Statements that run as a whole for one copy after another.
  NodePtr run(const Nodes& statements, const Presence& presence);
  // The same for an expression. An assignment to memory reads for all copies first, and then writes.
  NodePtr run_expression(const NodePtr& statement, const Presence& presence);
  // A declaration's variables as arrays over the copies where need be, and the loops that give them their values.
  NodePtr declare(const NodePtr& declaration, const Presence& presence);

  // Whether all copies are here and the condition holds for each.
  NodePtr holds_for_all(const NodePtr& condition, const Presence& presence);
  // Whether it holds for a copy that is here, or for each of those.
  NodePtr holds_for_any(const NodePtr& condition, const Presence& presence);
  NodePtr holds_for_present(const NodePtr& condition, const Presence& presence);

  // Sets the flag of each copy to whether it is here and the condition holds.
  NodePtr set_flag(const VariablePtr& flag, const NodePtr& condition, const Presence& presence);

  // A variable that belongs to the node. Merging goes over the tree several times, and gets the same one each time.
  VariablePtr variable_for(const Node& node, const std::string& wish, const TypePtr& type);

 private:
  // What must hold for a copy along `axes` to be here. The flag's axes are added to them.
  Nodes conditions(CopyAxes& axes, const Presence& presence) const;
  bool is_invisible_reduction(const NodePtr& statement) const;
  bool is_call_by_whole_blocks(const NodePtr& statement, const Presence& presence) const;
  bool is_invisible(const NodePtr& statement) const;
  bool reads_what_it_writes(const Node& assignment) const;
  bool is_known_in_all_copies(const NodePtr& value) const;
  NodePtr declare_one(const Node& declarator, const Presence& presence);
  NodePtr over_copies(Quantifier quantifier, const NodePtr& condition) const;

  Variant& variant_;
  PerCopy& per_copy_;
  std::map<const Node*, VariablePtr> variables_;
  Variables always_set_;  // by their declaration, in every copy
};

}  // namespace autotune::rewriter
