// What one build leaves, as the cache stores it.
#pragma once

#include <string>
#include <utility>

#include "tuner/measure/nvcc/nvcc.h"

namespace autotune::tuner {

struct Nvcc::Products {
  std::string object, cubin, log, ptx;
  std::string link_error;  // with one, the cubin is still relocatable
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Products, object, cubin, log, ptx, link_error)

  FileBuild described() && {
    FileBuild build{std::move(object), std::move(cubin), parse_ptxas_log(log), !link_error.empty()};
    add_launch_bounds(build.kernels, ptx);
    return build;
  }
};

}  // namespace autotune::tuner
