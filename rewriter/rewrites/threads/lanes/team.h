// The threads that stand for one of the original's. They share the named loops. Everywhere else they all compute the
// same, and only the first of them, the leader, stores.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// How the members' parts of one result become the whole.
struct Combination {
  Nodes objects;  // numbers among the thread's variables
  // A statement that takes another member's numbers into the objects. It evaluates each of those once, and first. Two
  // members that take each other's must end with the same bits.
  std::function<NodePtr(const Nodes& others)> merge;
};
using Combinations = std::vector<Combination>;

class Team {
 public:
  virtual ~Team() = default;

  NodePtr count() const { return duplicate(count_); }
  NodePtr member() const;
  const VariablePtr& member_variable() const { return member_; }
  NodePtr is_leader() const;

  // A statement that all members reach, and which orders their accesses to memory.
  virtual NodePtr meeting() const = 0;
  // Statements after which every member has the whole results, by a tree that is the same in every run.
  virtual NodePtr combined(const Combinations& combinations) const = 0;

  // The body with only the leader's stores, outside the statements that the members share.
  virtual NodePtr with_single_stores(const NodePtr& body, std::set<const Node*> shared) = 0;
  // The last step, which also gives the variant its launch.
  virtual NodePtr as_kernel(const NodePtr& body) = 0;

 protected:
  // The two wishes are for names.
  Team(Variant& variant, int count, const std::string& members, const std::string& member);

  // Between two meetings: every member must have read what it changes, and must see what it has stored.
  NodePtr by_leader(const NodePtr& store) const;
  // Among each `width` neighbouring lanes of `mask`.
  NodePtr butterfly(const Combinations& combinations, const NodePtr& mask, const NodePtr& width) const;

  Variant& variant_;
  NodePtr count_;
  VariablePtr member_;
};

// Writes out the functions that store or read the thread's position, and refuses what no team can repeat.
void prepare_for_teams(Variant& variant);

// A call of __shfl_sync or its like, for a number of any size. The value is the second argument.
NodePtr shuffled(const std::string& function, Nodes arguments);

}  // namespace autotune::rewriter
