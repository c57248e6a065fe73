// A launch for a kernel that no program launches.
#pragma once

#include "rewriter/launch_facts.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

InferredLaunch infer_launch(const ParsedKernel& kernel, const LaunchFacts& given, double seconds);

}  // namespace autotune::rewriter
