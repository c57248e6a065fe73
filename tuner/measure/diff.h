#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

struct Diff {
  std::string text;
  std::filesystem::path base;  // where its paths start
  std::size_t changed_lines = 0;
};

// A unified diff with plain `--- a/` and `+++ b/` headers. Its paths start at `working_folder` if all the files lie
// under that, and else at their common parent: git and patch both reject a path that starts with "../".
Diff make_diff(Workspace& workspace, const std::vector<rewriter::FileChange>& changes,
               const std::filesystem::path& working_folder);

}  // namespace autotune::tuner
