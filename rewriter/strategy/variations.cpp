// What is tried when the proposers have run out of ideas and the search has time left: settings that no model tells
// apart, and that cost little to time. One that does not apply is passed over in silence.
#include <algorithm>

#include "rewriter/analysis/threads/warp.h"
#include "rewriter/strategy/proposers.h"

namespace autotune::rewriter {
namespace {

constexpr const char* kReason = "there was time for other settings";

}  // namespace

void vary_numbers(Survey& survey, std::string_view rewrite) {
  const auto changed = [&](const Step& step, int times, int over) {
    Step other = step;
    std::string& number = other.arguments.at(1);
    if (number != "full") number = std::to_string(std::max(1, std::stoi(number) * times / over));
    return other;
  };
  for (const auto& [times, over] : {std::pair(2, 1), std::pair(1, 2)}) {
    Recipe all;
    for (const Step& step : survey.recipe()) {
      if (step.rewrite != rewrite) continue;
      all.push_back(changed(step, times, over));
      survey.refine({all.back()}, kReason);
    }
    if (all.size() > 1) survey.refine(all, kReason);
  }
}

void vary_block_shapes(Survey& survey) {
  survey.refine(with_fixed_block(survey, {}), kReason);
  const LaunchShape shape = survey.tuned_shape();
  std::vector<Dim3> blocks{{64, 1, 1}, {128, 1, 1}, {256, 1, 1}, {512, 1, 1}, {1024, 1, 1}};
  if (shape.grid.y * shape.block.y > 1)
    blocks = {{128, 1, 1}, {256, 1, 1}, {32, 2, 1}, {32, 16, 1}, {16, 8, 1}, {8, 16, 1}};
  if (shape.grid.z * shape.block.z > 1) blocks.insert(blocks.end(), {{32, 4, 2}, {32, 2, 4}, {64, 1, 4}, {8, 8, 4}});
  for (const Dim3& block : blocks) survey.refine(block_shape_steps(survey, block), kReason);
}

void vary_merges(Survey& survey) {
  vary_numbers(survey, "merge");
  for (int axis = 0; axis < 3; ++axis) {
    const Step twice{"merge", {std::string("block.") + "xyz"[axis], "2"}};
    if (survey.tuned_shape().grid[axis] < 2 || has_step_like(survey.recipe(), twice)) continue;
    Recipe steps = fixed_shared_steps(survey);
    steps.push_back(twice);
    survey.refine(steps, kReason);
  }
}

void vary_unrolling(Survey& survey) {
  vary_numbers(survey, "unroll");
  for (const std::string& loop : hot_loop_names(survey))
    for (const char* factor : {"2", "4", "8"}) survey.refine({{"unroll", {loop, factor}}}, kReason);
}

void vary_launch_bounds(Survey& survey) {
  const Dim3 block = survey.tuned_shape().block;
  const std::int64_t most = survey.variant().kernel->architecture.blocks_that_fit(block);
  for (const std::int64_t registers : {255, 128, 80, 64, 48, 40, 32}) {
    const std::int64_t blocks =
        std::clamp<std::int64_t>(kRegistersPerMultiprocessor / (registers * kWarpSize * warps_in(block)), 1, most);
    survey.refine(with_fixed_block(survey, {{"launch-bounds", {std::to_string(blocks)}}}), kReason);
  }
}

}  // namespace autotune::rewriter
