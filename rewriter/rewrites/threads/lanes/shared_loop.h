// A loop whose iterations a team's members share. See sums.cpp.
#pragma once

#include "rewriter/normalize/numbered_loop.h"
#include "rewriter/rewrites/threads/lanes/kept_rows.h"
#include "rewriter/rewrites/threads/lanes/partial_results.h"

namespace autotune::rewriter {

struct Sharing {
  const Team& team;
  int run = 1;                     // how many neighbouring iterations a member takes at a time
  VariablePtr place;               // counts those
  const KeptRows* kept = nullptr;  // only with runs of one
};

class SharedLoop {
 public:
  // Refuses if an iteration hands anything to the next in variables, but for the parts of reductions.
  SharedLoop(Variant& variant, const Sharing& sharing, const NodePtr& node);

  // For a loop without barriers.
  NodePtr statement() const;
  // For one whose barriers all members wait at, and whose only stores are to tiles of their own.
  NodePtr statement_with_barriers() const;

 private:
  NodePtr one_at_a_time(const NodePtr& first, const NodePtr& body) const;
  NodePtr in_runs(const NodePtr& iteration) const;
  NodePtr with_kept_rows(const NodePtr& iteration) const;
  NodePtr alone(const PartialResults& partial) const;

  Variant& variant_;
  const Sharing& sharing_;
  const Team& team_;
  NodePtr node_;
  NumberedLoop loop_;
  VariablePtr trips_;
  Reductions reductions_;
};

}  // namespace autotune::rewriter
