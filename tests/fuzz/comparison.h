// Builds a kernel and its variants, in all their settings, as one program for the CPU executor, and runs every launch
// with each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/fuzz/random_kernel.h"

namespace autotune::fuzz {

struct Variant {
  std::string source;
  int second_configuration = 0;  // it runs in the settings of this one, and of the first
};

// One launch in which a variant did what the original does.
struct Agreement {
  int launch = 0;
  bool ran_tuned_kernel = false;

  // Than the original.
  bool has_more_packs = false;
  bool has_fewer_stores = false;
  bool reads_more_shared = false;
  bool stores_in_more_blocks = false;
  bool has_other_order = false;
};

struct Verdict {
  std::vector<Agreement> agreements;
  std::vector<std::string> problems;
  bool fails_static_assert = false;  // which is then also its one problem
};

// Of one setting, by variant.
using Verdicts = std::map<std::size_t, Verdict>;

// `variants` starts with the original, which runs in every setting. Its problems are the launches that it drops. Throws
// std::runtime_error if it does not compile.
std::vector<Verdicts> compare(const std::vector<Variant>& variants, const std::vector<Setting>& settings);

}  // namespace autotune::fuzz
