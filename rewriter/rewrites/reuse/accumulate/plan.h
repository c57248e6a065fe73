// Decides which elements a loop can keep in registers, and what must be checked for that.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewriter/analysis/loops/loop_sites.h"

namespace autotune::rewriter {

struct Accumulator {
  // What the loop is sure to do to the element, and so what may be done around it without asking.
  enum class Use { kWrites, kReads, kNothing };

  std::string name;
  TypePtr type;
  NodePtr address;
  Nodes users;  // that read or write it
  Use use = Use::kNothing;
};

struct AccumulatePlan {
  std::vector<Accumulator> accumulators;
  bool keeps_header = false;  // else the header's first statement goes before the conditions
  NodePtr entry;              // the condition for a first iteration, or null
  Nodes conditions;           // which come after it

  // Each accumulator must lie outside these.
  struct Range {
    std::size_t accumulator;
    Nodes corners;
  };
  std::vector<Range> ranges;

  // Loads whose addresses are not known beforehand, with the accumulators that they may be of.
  std::map<const Node*, std::vector<std::size_t>> compared_loads;
};

struct AccumulateSubject {
  const Analysis& analysis;  // of the function that has the loop
  bool is_in_kernel;
  NodePtr loop;
  Nodes before;  // the statements of its block that precede it
};

// Refuses if nothing can be kept.
AccumulatePlan plan_accumulators(const AccumulateSubject& subject);

}  // namespace autotune::rewriter
