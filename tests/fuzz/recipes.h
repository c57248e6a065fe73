// Random recipes for a random kernel: walks through the rewriter's own proposals, and steps that it would never
// propose.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "tests/fuzz/random_kernel.h"

namespace autotune::fuzz {

struct Patched {
  rewriter::Recipe recipe;
  std::string source;
  bool is_guarded = false;
  bool is_proposed = false;
  std::string device_source;  // for NVRTC, which is slow, so only for the last of a kernel's recipes
  std::string device_kernel;
};

struct Recipes {
  std::vector<Patched> applied;          // no two with the same text
  std::map<std::string, long> refusals;  // by the form of the step that was added
  std::vector<std::string> errors;       // exceptions that the rewriter should not throw
  rewriter::DeviceCode twin;             // of the last that reorders, if there is one
};

Recipes random_recipes(const RandomKernel& kernel, const rewriter::Kernel& parsed, Random& random);

// The rewrite's name, with its form where it has several, as in "merge(block)".
std::string form_of(const rewriter::Step& step);

}  // namespace autotune::fuzz
