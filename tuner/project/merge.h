// From the tasks' folders to one diff.
#pragma once

#include <filesystem>
#include <vector>

#include "tuner/cache/cache.h"
#include "tuner/project/summary.h"

namespace autotune::tuner {

// Without a diff.
Summary collect_results(const std::filesystem::path& out, const Plan& plan);

// Puts into the summary's diff all the winners that go together. Gives what apply_changes() takes.
std::vector<rewriter::FileChange> combine_winners(Workspace& workspace, const Cache& cache, Summary& summary);

}  // namespace autotune::tuner
