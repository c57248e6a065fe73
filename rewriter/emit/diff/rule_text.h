// A variant's launch rule as host code: what LaunchRule::apply(), takes() and its boundary compute.
#pragma once

#include <string>
#include <vector>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Expressions over the original launch and the kernel's parameters, which have the names in Definition.
struct RuleText {
  std::vector<std::string> conditions;  // those of the boundary first, which turn most small launches away
  std::string grid;
  std::string block;
  std::string shared_bytes;
  std::string threads;  // in the tuned block
  std::string passed_grid;
  std::vector<std::string> divisors;
};

// Takes the names of the original launch's variables. What the rule does not change is just that name.
RuleText rule_text(const Variant& variant, const std::string& grid, const std::string& block,
                   const std::string& shared_bytes);

// The host function that computes LaunchRule::Product::inverse_in().
std::string inverse_helper(const std::string& name);

}  // namespace autotune::rewriter
