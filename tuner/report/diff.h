#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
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

// As one word, whatever it holds.
std::string quoted_for_shell(const std::string& word);

// What to type in `working_folder` to apply the diff, once it is saved as `file`.
std::string apply_command(const Diff& diff, const std::filesystem::path& file,
                          const std::filesystem::path& working_folder);

// Of the files that no longer hold the text that was tuned.
std::optional<std::filesystem::path> first_changed(const std::vector<rewriter::FileChange>& files);

// Replaces each file in one step, and keeps its permissions; or fails, and leaves all as they were. Throws
// rewriter::InputError if any has changed, which counts too for a file that the patch only relies on.
void apply_changes(const std::vector<rewriter::FileChange>& changes);

}  // namespace autotune::tuner
