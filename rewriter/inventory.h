// All the kernels of a file, from one parse.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <set>
#include "rewriter/kernel_info.h"
#include "rewriter/source_options.h"

namespace autotune::rewriter {

struct Inventory {
  struct Found {
    KernelInfo info;       // as Kernel::info(), but without what its launch sites tell
    bool is_used = false;  // the file launches it or takes its address
  };

  std::vector<Found> kernels;                          // of a template, its instantiations
  std::map<std::filesystem::path, std::string> texts;  // of Kernel::files(), as they were parsed
};

// Throws InputError if the file cannot be parsed at all. An error in one kernel becomes its replay_obstacle.
Inventory take_inventory(const SourceOptions& options);

// The user's files that a build may read, whichever way its #if go. Only the file itself is parsed, and may have
// errors.
struct BuildTexts {
  std::map<std::filesystem::path, std::string> texts;
  std::map<std::filesystem::path, std::set<std::filesystem::path>>
      units;  // the file and its project's, with their files
};

BuildTexts read_build_texts(const SourceOptions& options);

}  // namespace autotune::rewriter
