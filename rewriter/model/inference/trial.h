// One guess at a launch, worked out to its grid, its buffers and its amount of work.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/launch_facts.h"
#include "rewriter/model/inference/integers.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

struct Sizes {
  std::int64_t extent;
  std::int64_t loop_bound;
};

struct Trial {
  LaunchFacts facts;

  // The buffers whose size cannot be told, each with an access that shows why.
  std::map<std::string, const Access*> unbounded;
  // An access that would leave an array of fixed size, or start before its buffer.
  const Access* overrun = nullptr;
  bool has_unbounded_shared = false;
  bool exceeds_given = false;  // it may need more of a buffer than the user gave

  double bytes = 0;     // in all buffers
  double requests = 0;  // by all warps
  double threads = 0;
};

// `given` has a block. The figures only grow, and the trial ends unfinished as soon as `is_hopeless` says so of them.
Trial try_launch(const ParsedKernel& kernel, const Analysis& analysis, const std::map<std::string, IntegerUse>& uses,
                 const LaunchFacts& given, const Sizes& sizes, const std::function<bool(const Trial&)>& is_hopeless);

}  // namespace autotune::rewriter
