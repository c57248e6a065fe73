#pragma once

#include <vector>

#include "tests/fuzz/random_kernel.h"

namespace autotune::fuzz {

// Small launches, whole and ragged, with the kernel's usual block and others, and with pointers that are aligned,
// offset or overlapping. The first is the plainest, so that a tuned path can run.
std::vector<Call> random_launches(const RandomKernel& kernel, const Setting& setting, Random& random);

bool has_overlap(const Call& call, std::size_t buffers);

}  // namespace autotune::fuzz
