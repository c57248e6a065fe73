// Applying a diff to the user's files, or telling them how.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tuner/measure/diff.h"

namespace autotune::tuner {

// What to type in `working_folder` to apply the diff, once it is saved as `file`.
std::string apply_command(const Diff& diff, const std::filesystem::path& file,
                          const std::filesystem::path& working_folder);

// Of the files that no longer hold the text that was tuned.
std::optional<std::filesystem::path> first_changed(const std::vector<rewriter::FileChange>& files);

// Replaces each file in one step, and keeps its permissions; or fails, and leaves all as they were. Throws
// rewriter::InputError if any has changed, which counts too for a file that the patch only relies on.
void apply_changes(const std::vector<rewriter::FileChange>& changes);

}  // namespace autotune::tuner
