// What a run's cached results depend on, beyond the requests that made them.
#pragma once

#include <vector>

#include "runtime/device.h"
#include "runtime/toolkit.h"
#include "tuner/cache/cache.h"
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/options/options.h"

namespace autotune::tuner {

// For everything: the tool and the toolkit. With --no-cache it keeps nothing.
Cache open_cache(const Options& options, const runtime::Toolkit& toolkit);

// For what is measured: the GPU's model and its driver.
Cache for_gpu(const Cache& cache, const runtime::Device& device);

// For what the rewriter derives: the options as they were typed, the flags, and all that the file includes. Call it
// once nvcc has tried to build the file.
Cache for_source(const Cache& cache, const Options& options, const Nvcc& nvcc);

// For a search, within that: the parsed text, and the launch with its data, if `capture` names any.
Cache for_search(const Cache& cache, const rewriter::Kernel& kernel, const std::vector<rewriter::FileChange>& files,
                 const rewriter::ModelLaunch& launch, const std::filesystem::path& capture);

}  // namespace autotune::tuner
