// A launch in the user's terms, for a kernel that no program launches. Names are those of KernelInfo's fields.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/launch_rule.h"

namespace autotune::rewriter {

// Floats are not here: no address depends on them, so any value will do.
struct LaunchFacts {
  std::optional<Dim3> grid;
  std::optional<Dim3> block;
  std::optional<std::size_t> shared_bytes;
  std::map<std::string, std::int64_t> integers;  // bools too
  std::map<std::string, std::size_t> elements;   // of the buffer behind each pointer

  // The buffers and symbols whose contents the user gives.
  std::vector<std::string> filled;
};

struct InferredLaunch {
  // What was given, with a grid, a block, shared bytes, every integer and every buffer's size. Where something is
  // missing, it holds a guess that is good only for a draft.
  LaunchFacts facts;

  // One line for each choice, with its reason.
  std::vector<std::string> assumptions;

  // What only the user can give, such as a buffer whose values are indices. The kernel must not run until then.
  struct Missing {
    std::string name;
    std::string reason;
  };
  std::vector<Missing> missing;
};

}  // namespace autotune::rewriter
