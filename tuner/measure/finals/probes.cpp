#include "tuner/measure/finals/probes.h"

#include <algorithm>

namespace autotune::tuner {

void Probes::start(const Bench& bench, const rewriter::Kernel& kernel, const rewriter::Recipe& recipe) {
  builds_[recipe] = std::async(std::launch::async, [&bench, kernel, recipe]() -> std::optional<runtime::Compilation> {
    const rewriter::DeviceCode code = kernel.probe_code(recipe);
    if (code.source.empty()) return std::nullopt;
    return bench.compile_aside(code);
  });
}

Path Probes::path_of(const Finalist& finalist, Gpu& gpu) const try {
  const std::optional<runtime::Compilation>& probe = builds_.at(finalist.recipe).get();
  if (!probe) return Path::kTuned;
  const std::string flags =
      gpu.read_after({probe->cubin, probe->kernel, finalist.binary.rule}, rewriter::kProbeVariable);
  const std::size_t unset = std::ranges::count(flags, 0);
  return unset == 0 ? Path::kTuned : unset < flags.size() ? Path::kPartly : Path::kFallback;
} catch (const VariantFailure&) {
  // With its flags it may need too many registers.
  return Path::kUnknown;
} catch (const rewriter::Refused&) {
  return Path::kUnknown;
}

}  // namespace autotune::tuner
