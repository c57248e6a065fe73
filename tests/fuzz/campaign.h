// Tries the kernels of seeds, and keeps count.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/fuzz/comparison.h"
#include "tests/fuzz/recipes.h"
#include "tests/fuzz/tally.h"

namespace autotune::fuzz {

// All that a seed stands for. The kernel and the launches do not depend on the rewriter.
struct Case {
  RandomKernel kernel;
  Recipes recipes;

  // Variants count from 1, and take the kernel's other configurations in turn.
  int second_configuration(std::size_t variant) const;
};

RandomKernel kernel_of(std::uint64_t seed);

// Throws InputError if the rewriter cannot parse the kernel.
Case make_case(std::uint64_t seed);

// Throws std::runtime_error if the original does not compile.
void add_case(const Case& made, std::uint64_t seed, Tally& tally);

void add_seed(std::uint64_t seed, Tally& tally);

}  // namespace autotune::fuzz
