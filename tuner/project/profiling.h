// Where a project's profile comes from: its program, saved captures, or without a GPU the source alone.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tuner/cache/cache.h"
#include "tuner/launch/watched_run.h"
#include "tuner/project/profile.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

// Runs the program once, and again if the first launch of a kernel that counts does not stand for its others. Leaves a
// folder in `destination` for each kernel that is to be tuned. Throws rewriter::InputError.
Profile profile_program(Workspace& workspace, const Cache& cache, const Options& options,
                        const std::vector<CudaUnit>& units, const std::filesystem::path& destination,
                        const Program& program);

// `captures` is the kProjectCaptures of an earlier run. The source may have been edited since.
Profile saved_profile(const std::filesystem::path& captures, const std::vector<CudaUnit>& units);

// Every kernel, in the build's order.
Profile profile_source(const std::vector<CudaUnit>& units);

}  // namespace autotune::tuner
