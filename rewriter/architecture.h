// What a GPU architecture allows.
#pragma once

#include <string_view>

#include "runtime/launch_rule.h"

namespace autotune::rewriter {

struct Architecture {
  // From a name such as `sm_90a`.
  static Architecture named(std::string_view name);
  // Every other holds as much.
  static Architecture smallest() { return {75}; }

  int number = 90;

  // On one multiprocessor, by their threads.
  int blocks_that_fit(const Dim3& block) const;
};

}  // namespace autotune::rewriter
