// A kernel is tuned alone, on a replayed launch with a cold cache. Only the patched program shows what the user gets.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tuner/project/merge.h"
#include "tuner/rebuild/project_copy.h"

namespace autotune::tuner {

struct ProgramCheck {
  Workspace& workspace;
  const Cache& cache;
  ProjectCopy& copy;
  const Options& options;
  std::function<void(const std::string&)> say;
};

// As combine_winners(), and then builds the copy with the diff and, on a GPU, runs it. It leaves out each kernel with
// which the program does not build, ends otherwise, or gives other results, and each whose gain does not hold there.
std::vector<rewriter::FileChange> combine_and_check(const ProgramCheck& check, Summary& summary);

}  // namespace autotune::tuner
