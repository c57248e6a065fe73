// Static kernels in two files can have one signature, and even one mangled name. This tells from the module that holds
// a launched kernel which of them it is. Part of the capture library.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <string_view>
#include <vector>

#include "tuner/launch/project_request.h"

namespace autotune::tuner {

// One of `namesakes`, which are positions in `targets`; or Execution::kNoTarget if several fit equally well.
std::size_t tell_apart(const std::vector<Target>& targets, const std::vector<std::size_t>& namesakes,
                       std::string_view mangled, CUfunction function);

}  // namespace autotune::tuner
