// From the tasks' folders to one diff.
#pragma once

#include <filesystem>
#include <vector>

#include "tuner/cache/cache.h"
#include "tuner/project/summary.h"

namespace autotune::tuner {

// Without a diff.
Summary collect_results(const std::filesystem::path& out, const Plan& plan);

// The edits of the constants that the plan's tasks start from.
std::vector<rewriter::FileChange> settings_of(const Plan& plan);

// Puts into the summary's diff those, and all the winners that go together. Gives what apply_changes() takes.
std::vector<rewriter::FileChange> combine_winners(Workspace& workspace, const Cache& cache, Summary& summary);

}  // namespace autotune::tuner
