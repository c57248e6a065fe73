// Findings from ptxas's figures and the launch's shape.
#include <fmt/format.h>

#include "tuner/explain/explain.h"

namespace autotune::tuner {
namespace {

using Kind = rewriter::Finding::Kind;

constexpr double kLowPercent = 34;
// Without a GPU to ask. Most have more multiprocessors than this.
constexpr std::uint64_t kFewBlocks = 32;
constexpr const char* kWhyWarpsMatter =
    "A multiprocessor hides the wait for memory by running other warps. With few of them it idles, unless each has "
    "much independent work.";

void weigh_stack(const Evidence& evidence, Explanation& explanation) {
  const Resources& resources = evidence.resources;
  // The compiler found a way that the model does not know.
  if (resources.stack_bytes == 0) {
    std::erase_if(explanation.findings, [](const JudgedFinding& each) { return each.kind == Kind::kLocalMemory; });
    std::erase_if(explanation.accesses, [](const auto& each) { return each.memory == rewriter::Memory::kLocal; });
  }
  const bool has_array =
      std::ranges::count(explanation.accesses, rewriter::Memory::kLocal, &rewriter::AccessFigures::memory) > 0;
  if (resources.spill_bytes > 0) {
    add_finding(
        evidence, Kind::kRegisterSpill,
        fmt::format(
            "registers spill to local memory: ptxas counts {} bytes of spill stores, with {} registers a thread",
            resources.spill_bytes, resources.registers),
        "More values are live at once than the registers hold. No array's index is the cause of this.",
        "Allow more registers, by __launch_bounds__ or -maxrregcount, or keep fewer values live: unroll less, or give "
        "a thread less work.",
        explanation);
  } else if (resources.stack_bytes > 0 && !has_array) {
    explanation.remarks.push_back(
        {evidence.diagnosis.kernel,
         fmt::format("each thread has {} bytes of local memory, and no spills. The model sees no index that needs it: "
                     "look for printf, sin or cos, a call that is not inlined, or a loop that is not unrolled",
                     resources.stack_bytes)});
  }
}

void weigh_grid(const Evidence& evidence, Explanation& explanation) {
  const Occupancy& occupancy = *explanation.occupancy;
  const std::uint64_t blocks = evidence.shape.grid.volume();
  const std::string grid = fmt::format("a grid of {} block{}", blocks, blocks == 1 ? "" : "s");
  std::string message;
  if (evidence.multiprocessors == 0) {
    if (blocks < kFewBlocks)
      message = fmt::format("{} can use only that many multiprocessors, and a large GPU has over 100", grid);
  } else if (std::cmp_less(blocks, evidence.multiprocessors)) {
    message = fmt::format("{} leaves {} of the GPU's {} multiprocessors idle", grid, evidence.multiprocessors - blocks,
                          evidence.multiprocessors);
  } else if (const double percent = grid_percent(evidence, occupancy);
             percent < std::min(kLowPercent, 0.75 * occupancy.percent())) {
    message = fmt::format("{} fills only {:.0f}% of the warp slots of the GPU's {} multiprocessors", grid, percent,
                          evidence.multiprocessors);
  }
  if (message.empty()) return;
  add_finding(evidence, Kind::kSmallGrid, message,
              std::string("A block runs on one multiprocessor. ") + kWhyWarpsMatter,
              "Spread the work over more threads and blocks, or put several problems in one launch.", explanation);
}

}  // namespace

double grid_percent(const Evidence& evidence, const Occupancy& occupancy) {
  return 100.0 * static_cast<double>(evidence.shape.grid.volume()) * occupancy.warps_per_block /
         (evidence.multiprocessors * occupancy.most_warps);
}

void weigh_resources(const Evidence& evidence, Explanation& explanation) {
  weigh_stack(evidence, explanation);
  const Occupancy& occupancy = *explanation.occupancy;
  // More room is of no use to a grid that does not fill what there is.
  const bool has_more_blocks = evidence.multiprocessors == 0 || grid_percent(evidence, occupancy) > occupancy.percent();
  if (occupancy.percent() < kLowPercent && has_more_blocks) {
    add_finding(evidence, Kind::kLowOccupancy,
                fmt::format("occupancy is at most {:.0f}%, limited by {}: {}", occupancy.percent(), occupancy.limit,
                            occupancy.reason),
                kWhyWarpsMatter, occupancy.remedy, explanation);
  }
  if (evidence.is_grid_known) weigh_grid(evidence, explanation);
}

}  // namespace autotune::tuner
