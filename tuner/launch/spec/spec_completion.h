#pragma once

#include <functional>

#include "rewriter/launch_facts.h"
#include "tuner/launch/spec/spec.h"
#include "tuner/launch/symbols.h"

namespace autotune::tuner {

// As rewriter::Kernel::infer_launch.
using InferLaunch = std::function<rewriter::InferredLaunch(const rewriter::LaunchFacts&)>;

// Adds what `given` leaves out: sizes and integers from `infer`, and plain values for the rest. A symbol that stays out
// keeps its initial value.
AnnotatedSpec complete(LaunchSpec given, const rewriter::KernelInfo& kernel, const InitialValues& initial,
                       const InferLaunch& infer);

}  // namespace autotune::tuner
