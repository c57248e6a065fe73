#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

namespace autotune::testing {

// Skips exit handlers, which cannot run on a fiber's small stack.
[[noreturn]] inline void fail(const std::string& problem) {
  std::fprintf(stderr, "executor: %s\n", problem.c_str());
  std::fflush(stdout);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace autotune::testing
