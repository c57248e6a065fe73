// The kernels that a build defines, each once.
#pragma once

#include <string>
#include <vector>

#include "tuner/project/units.h"

namespace autotune::tuner {

// A kernel in a header is one kernel in all the units that compile it with the same macros and to the same code.
struct KernelDefinition {
  const rewriter::KernelInfo* info = nullptr;
  std::vector<const CudaUnit*> units;  // the first is the one to tune it in

  std::string place() const;
};

// They point into `units`.
std::vector<KernelDefinition> definitions_in(const std::vector<CudaUnit>& units);

}  // namespace autotune::tuner
