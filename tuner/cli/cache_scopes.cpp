#include "tuner/cli/cache_scopes.h"

#include "runtime/driver_release.h"
#include "tuner/cache/digest.h"
#include "tuner/launch/shape_json.h"
#include "tuner/system/files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;
using nlohmann::json;

Cache open_cache(const Options& options, const runtime::Toolkit& toolkit) {
  if (options.no_cache) return {};
  json stamps;
  for (const fs::path& program :
       {fs::path("/proc/self/exe"), worker_program(), private_folder().parent_path() / "libcuda-autotune-runtime.a",
        toolkit.nvcc(), toolkit.root / "bin/ptxas", toolkit.root / "nvvm/bin/cicc", toolkit.library("nvrtc"),
        toolkit.library("cupti"), toolkit.root / "include/cuda_runtime_api.h"})
    stamps.push_back(stamp(program));
  return Cache(Workspace::default_parent() / "results").within(stamps);
}

Cache for_gpu(const Cache& cache, const runtime::Device& device) {
  return cache.within({device.name, device.arch, device.multiprocessors, device.l2_bytes, runtime::driver_release()});
}

Cache for_source(const Cache& cache, const Options& options, const Nvcc& nvcc) {
  // Refusals name files from the working folder.
  return cache.within({nvcc.inputs_digest(), options.typed, options.program.empty(), fs::current_path().string()});
}

Cache for_search(const Cache& cache, const rewriter::Kernel& kernel, const std::vector<rewriter::FileChange>& files,
                 const rewriter::ModelLaunch& launch, const fs::path& capture) {
  if (!cache) return {};
  json scope = json::array({kernel.device_code({}, launch).source, launch.shape});
  scope.push_back(capture.empty() ? json(launch.arguments) : json(capture_digest(capture)));
  for (const rewriter::ModelLaunch& other : launch.others) scope.push_back(other.shape);
  // The addresses differ from run to run, but which allocations touch decides what restrict takes.
  for (const Allocation& each : launch.allocations)
    scope.push_back(std::ranges::count(launch.allocations, each.begin, &Allocation::end));
  for (const rewriter::FileChange& file : files) scope.push_back({file.path.string(), digest(file.before)});
  return cache.within(scope);
}

}  // namespace autotune::tuner
