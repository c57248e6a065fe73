#include "tuner/measure/finals/lineup_checks.h"

#include <algorithm>
#include <utility>

#include "tuner/search/lineup.h"

namespace autotune::tuner {

LineupChecks::LineupChecks(Finals::Setup setup, const std::vector<rewriter::Recipe>& recipes,
                           const std::vector<rewriter::Recipe>& in_finals)
    : setup_(std::move(setup)) {
  for (const rewriter::Recipe& recipe : recipes) {
    const bool waits = std::ranges::count(in_finals, recipe) > 0;
    builds_[recipe] = std::async(waits ? std::launch::deferred : std::launch::async, [this, recipe] {
      const rewriter::DeviceCode code = setup_.kernel.device_code(recipe, setup_.launch);
      FileBuild build = setup_.nvcc.build_slice(code, Contraction::kFused);
      return Binary{std::move(build.cubin), build.kernels.front().mangled, code.rule,
                    setup_.bench.twin_for(recipe, code)};
    });
  }
}

std::vector<rewriter::Recipe> LineupChecks::verified(std::vector<rewriter::Recipe> recipes,
                                                     const std::vector<Finalist>& finalists) {
  const auto finalist_of = [&](const rewriter::Recipe& recipe) {
    return std::ranges::find(finalists, recipe, &Finalist::recipe);
  };
  Binaries binaries;
  for (const rewriter::Recipe& recipe : recipes) {
    try {
      if (finalist_of(recipe) == finalists.end()) binaries[recipe] = builds_.at(recipe).get();
    } catch (const VariantFailure&) {
      binaries.erase(recipe);
    }
  }

  drop_different(binaries, setup_.launch);
  const Inputs timed = setup_.gpu->inputs();
  for (const Check& check : setup_.checks) {
    if (binaries.empty()) break;
    setup_.gpu->use(check.inputs);
    try {
      if (setup_.gpu->baseline(setup_.original.binary).instability.empty()) drop_different(binaries, check.launch);
    } catch (const VariantFailure&) {  // NOLINT(bugprone-empty-catch): the original fails, so the check proves nothing
    }
    setup_.gpu->use(timed);
  }

  std::erase_if(recipes, [&](const rewriter::Recipe& recipe) {
    const auto finalist = finalist_of(recipe);
    return finalist == finalists.end() ? !binaries.contains(recipe) : !can_ship(finalist->confirmation->match);
  });
  return recipes;
}

void LineupChecks::drop_different(Binaries& binaries, const rewriter::ModelLaunch& launch) const {
  const auto close_is_not_enough = []() -> std::pair<Binary, Binary> {
    throw VariantFailure(Status::kWrong, "its floats differ");
  };
  std::erase_if(binaries, [&](const auto& entry) {
    // Where a variant's guard fails or it is over a limit, the runtime runs another.
    if (!launch.is_taken_by(entry.second.rule)) return false;
    try {
      return !can_ship(setup_.gpu->verify(setup_.original.binary, entry.second, close_is_not_enough));
    } catch (const VariantFailure& failure) {
      return &launch == &setup_.launch || failure.status() != Status::kOverLimit;
    }
  });
}

}  // namespace autotune::tuner
