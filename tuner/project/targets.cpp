#include "tuner/project/targets.h"

#include <algorithm>
#include <map>

#include "tuner/launch/program.h"
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/report/text.h"
#include "tuner/system/files.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

struct UnitBuild {
  std::optional<FileBuild> file;
  std::string error;
};

using Builds = std::map<const CudaUnit*, UnitBuild>;

void build_all(Workspace& workspace, const Cache& cache, Builds& builds) {
  in_parallel(builds.size(), usable_cores(), [&](std::size_t index) {
    auto& [unit, build] = *std::next(builds.begin(), static_cast<std::ptrdiff_t>(index));
    try {
      build.file = Nvcc(workspace, unit->flags.source, unit->flags.extra, cache).build_original(Sides::kDevice);
    } catch (const rewriter::InputError& error) {
      build.error = headline(error.what());
    }
  });
}

Target::Home home_in(const CudaUnit& unit, const FileBuild* build, const std::string& signature) {
  Target::Home home{unit.flags.source.file.filename()};
  if (build == nullptr) return home;
  for (const CompiledKernel& kernel : build->kernels)
    if (kernel.mangled.find("_GLOBAL__N_") == std::string::npos) home.kernels.push_back(kernel.mangled);
  if (const CompiledKernel* kernel = find_kernel(build->kernels, signature)) {
    home.registers = static_cast<int>(kernel->resources.registers);
    home.shared_bytes = static_cast<int>(kernel->resources.shared_bytes);
  }
  return home;
}

CaptureRequest first_launch_of(const KernelDefinition& definition, const Builds& builds, const fs::path& folder) {
  const rewriter::KernelInfo& info = *definition.info;
  const CudaUnit* unit = definition.units.front();
  const UnitBuild* build = info.symbols.empty() ? nullptr : &builds.at(unit);
  std::string obstacle = info.replay_obstacle;
  if (obstacle.empty() && build != nullptr && !build->file)
    obstacle = "it uses variables, and nvcc cannot compile its file on its own: " + build->error;

  CaptureRequest request{.signature = info.signature};
  if (obstacle.empty()) {
    request = request_for(info, build != nullptr ? build->file->cubin : "", {unit->flags.source.cuda_root});
    request.launches = {1};
  } else {
    write_file(obstacle_file(folder), obstacle);
  }
  request.destination = folder;
  return request;
}

}  // namespace

std::vector<Target> targets_for(Workspace& workspace, const Cache& cache,
                                const std::vector<KernelDefinition>& definitions, const fs::path& destination) {
  std::map<std::string, std::vector<const KernelDefinition*>> by_signature;
  for (const KernelDefinition& definition : definitions)
    by_signature[definition.info->signature].push_back(&definition);
  const auto has_namesakes = [&](const KernelDefinition& each) {
    return by_signature[each.info->signature].size() > 1;
  };

  // A build shows which variables the compiler kept, and what tells namesakes apart. Most kernels need neither.
  Builds builds;
  for (const KernelDefinition& definition : definitions) {
    for (const CudaUnit* unit : definition.units)
      if (has_namesakes(definition) || (!definition.info->symbols.empty() && unit == definition.units.front()))
        builds.try_emplace(unit);
  }
  build_all(workspace, cache, builds);

  std::vector<Target> targets;
  for (const KernelDefinition& definition : definitions) {
    const fs::path folder = fs::absolute(destination) / std::to_string(targets.size());
    Target& target = targets.emplace_back(first_launch_of(definition, builds, folder), definition.place());
    if (!has_namesakes(definition)) continue;
    // One without a build would lose every comparison of builds.
    const bool are_all_built = std::ranges::all_of(by_signature[definition.info->signature], [&](const auto* each) {
      return std::ranges::all_of(each->units, [&](const CudaUnit* unit) { return builds.at(unit).file.has_value(); });
    });
    for (const CudaUnit* unit : definition.units)
      target.homes.push_back(
          home_in(*unit, are_all_built ? &*builds.at(unit).file : nullptr, definition.info->signature));
  }
  return targets;
}

}  // namespace autotune::tuner
