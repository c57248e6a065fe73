// Integer reductions, of which each lane gathers its own part.
//
//   count += x[k] > 0;   ->   unsigned count_part = 0;                                    start
//                             count_part += unsigned(x[k] > 0);                           in each lane's iterations
//                             for (offset...) count_part += __shfl_xor_sync(...);         end
//                             count += count_part;
//
// A part of a signed sum might overflow where the whole never does, so it is unsigned.
#pragma once

#include "rewriter/analysis/loops/reductions.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

class PartialResults {
 public:
  PartialResults(Variant& variant, const std::vector<Reduction>& reductions);

  NodePtr start() const;
  // Statements with some of the updates.
  NodePtr with_parts(const NodePtr& statements) const;
  // `group` is the mask of the lanes, and `count` their number. All of them then have the whole results.
  NodePtr end(const NodePtr& group, const NodePtr& count) const;

 private:
  struct Part {
    const Reduction& reduction;
    VariablePtr variable;  // the original's, if a term may be taken twice
  };

  Variant& variant_;
  std::vector<Part> parts_;
};

}  // namespace autotune::rewriter
