// How many warps fit a multiprocessor, and what keeps more out. It needs no GPU.
#pragma once

#include <string>
#include <string_view>

#include "runtime/launch_rule.h"
#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

struct Occupancy {
  int warps = 0;  // on one multiprocessor, if the grid has enough
  int most_warps = 0;
  int warps_per_block = 0;
  std::string limit;   // "registers", "shared memory" or "block size"; empty if every slot is used
  std::string reason;  // a phrase with the figures
  std::string remedy;  // a sentence on what would let more in

  double percent() const { return 100.0 * warps / most_warps; }
};

Occupancy occupancy_of(const Resources& resources, const LaunchShape& shape, std::string_view arch);

}  // namespace autotune::tuner
