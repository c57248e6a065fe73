#include "tuner/measure/finals/checks.h"

#include <algorithm>

namespace autotune::tuner {
namespace {

// The regions whose floats may reach an address or a loop's bound.
std::vector<std::size_t> steering_regions(const rewriter::Kernel& kernel, const Capture& capture) {
  const std::vector<std::string> names = kernel.steering_floats();
  const auto steers = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
  std::vector<std::size_t> regions;
  for (std::size_t index = 0; index < capture.regions.size(); ++index) {
    const Region& region = capture.regions[index];
    std::vector<std::string> sources;
    if (region.is_symbol) sources.push_back(region.name);
    for (const Relocation& relocation : capture.relocations)
      if (relocation.region == index) sources.push_back(kernel.info().parameters[relocation.parameter].name);
    // One that only a stored pointer leads to may belong to any of them.
    if (sources.empty() ? !names.empty() : std::ranges::any_of(sources, steers)) regions.push_back(index);
  }
  return regions;
}

}  // namespace

std::vector<Check> derived_checks(const rewriter::Kernel& kernel, const Capture& capture,
                                  const std::filesystem::path& folder) {
  std::vector<Check> checks;
  const rewriter::ModelLaunch timed = capture.model();
  const auto add_if_other = [&](const rewriter::ModelLaunch& launch, const char* name) {
    if (launch.shape.grid != timed.shape.grid || launch.arguments != timed.arguments)
      checks.push_back({{.capture = folder, .resized = Resizing{launch.shape.grid, launch.arguments}}, launch, name});
  };
  add_if_other(kernel.ragged_launch(timed), kRaggedCheck);
  add_if_other(kernel.with_odd_counts(timed), kOddCountsCheck);
  const std::vector<std::size_t> kept = steering_regions(kernel, capture);
  for (std::size_t index = 0; index < capture.regions.size(); ++index) {
    if (!capture.regions[index].contents.has_floats() || std::ranges::count(kept, index) > 0) continue;
    checks.push_back({{.capture = folder, .perturbed = true, .unperturbed = kept}, timed, kPerturbedCheck});
    break;
  }
  return checks;
}

}  // namespace autotune::tuner
