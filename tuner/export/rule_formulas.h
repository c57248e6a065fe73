// A launch rule as formulas over the original's launch: what LaunchRule::apply(), takes(), finds_apart() and the
// boundary compute.
#pragma once

#include <string>
#include <vector>

#include "rewriter/kernel_info.h"
#include "tuner/export/formula.h"

namespace autotune::tuner {

struct RuleFormulas {
  // It stands before the original's arguments, and consists of unsigned integers of 32 bits.
  struct AddedArgument {
    std::string type;
    std::vector<Formula> values;
  };

  std::vector<Formula> conditions;  // the rest may be evaluated only if all hold
  std::vector<Formula> grid;
  std::vector<Formula> block;
  Formula shared_bytes = 0;
  std::vector<AddedArgument> added_arguments;

  Formula::Json json() const;
  std::vector<std::string> in_words() const;
};

RuleFormulas formulas_of(const LaunchRule& rule, const rewriter::KernelInfo& kernel);

}  // namespace autotune::tuner
