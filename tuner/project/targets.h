#pragma once

#include <filesystem>
#include <vector>

#include "tuner/cache/cache.h"
#include "tuner/launch/project_request.h"
#include "tuner/project/definitions.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

// One target for each definition, which asks for its first launch, in a folder of its own under `destination`. Where a
// launch could not be replayed it asks for none, and the folder has the obstacle.
std::vector<Target> targets_for(Workspace& workspace, const Cache& cache,
                                const std::vector<KernelDefinition>& definitions,
                                const std::filesystem::path& destination);

}  // namespace autotune::tuner
