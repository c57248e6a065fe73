// Builds a kernel and its variants as one program for the CPU executor, and runs every launch with each.
#pragma once

#include <string>
#include <vector>

#include "tests/fuzz/random_kernel.h"

namespace autotune::fuzz {

// One launch in which a variant did what the original does.
struct Agreement {
  int launch = 0;
  bool ran_tuned_kernel = false;

  // Than the original.
  bool has_more_packs = false;
  bool has_fewer_stores = false;
  bool reads_more_shared = false;
};

struct Verdict {
  std::vector<Agreement> agreements;
  std::vector<std::string> problems;
};

// `sources` starts with the original, and so does the result. The original's problems are the launches that it drops.
// Throws std::runtime_error if the original does not compile.
std::vector<Verdict> compare(const std::vector<std::string>& sources, const std::vector<Buffer>& buffers,
                             const std::vector<Call>& calls);

// As C++, in the order of its members.
std::string to_string(const Call& call, std::size_t buffers);

}  // namespace autotune::fuzz
