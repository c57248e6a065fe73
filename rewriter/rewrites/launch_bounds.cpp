// specialize(block,128,1,1) launch-bounds(8)
//
//   __global__ void Kernel(...)   ->   __global__ void __launch_bounds__(128, 8) Kernel_tuned(...)
//
// The compiler then uses as many registers as let that many blocks share a multiprocessor, and no more. A larger block
// could not be launched, so the block must be fixed. How many blocks fit depends on the architecture, so any other than
// the one that was tuned for runs the original.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/analysis/warp.h"
#include "rewriter/print/signature.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/specialize.h"

namespace autotune::rewriter {
namespace {

// Of a multiprocessor, on the GPUs that have the most.
constexpr int kMostBlocks = 32;
constexpr std::int64_t kRegisters = 65536;
constexpr std::int64_t kRegisterBytes = 4;

void apply(const Step& step, Variant& variant) {
  const int blocks = number_argument(step, 0, 1, kMostBlocks);
  const Definition& definition = variant.kernel->definition;
  if (!variant.tuned_block()) throw InputError("launch-bounds needs a fixed block, as from specialize(block,128,1,1)");

  if (definition.copy_obstacle) throw Refused(*definition.copy_obstacle);
  if (definition.whole.text().find("__maxnreg__") != std::string_view::npos)
    refuse({}, "the kernel limits its registers with __maxnreg__");
  if (variant.kernel->has_launch_bounds && !written_launch_bounds(definition))
    refuse({}, "a macro or another declaration gives the kernel its __launch_bounds__");
  const Architecture& architecture = variant.kernel->architecture;
  if (const std::int64_t most = architecture.blocks_that_fit(*variant.tuned_block()); blocks > most) {
    refuse({}, fmt::format("a multiprocessor of sm_{} holds at most {} blocks of {} threads", architecture.number, most,
                           variant.tuned_block()->volume()));
  }
  variant.least_blocks = blocks;
}

// A guess: arrays and the copies of a merged thread's variables live long, and other variables half of the time.
std::int64_t registers_for_data(const Variant& variant) {
  std::map<const Variable*, std::int64_t> bytes;
  visit_with_callees(variant.body, [&](const Node& node) {
    if (!node.is(Kind::kDeclarator) || node.variable->storage != Storage::kPrivate) return;
    const std::int64_t whole = std::max(node.type->bytes, kRegisterBytes) * node.value.value_or(1);
    bytes[node.variable.get()] = node.type->is_array() || node.value ? whole : whole / 2;
  });
  std::int64_t total = 0;
  for (const auto& [variable, size] : bytes) total += size;
  return total / kRegisterBytes;
}

// Bounds matter where a kernel is near a step in occupancy, and one with few variables is far below the first.
void propose(Survey& survey) {
  constexpr std::int64_t kFewVariables = 32;
  const Variant& variant = survey.variant();
  const std::int64_t data = registers_for_data(variant);
  if (variant.least_blocks != 0 || data < kFewVariables || survey.analysis().loops.empty()) return;
  const Dim3 block = variant.tuned_block().value_or(survey.launch().shape.block);
  const std::int64_t threads = std::int64_t{kWarpSize} * warps_in(block);

  // Not all variables live at once, so the limits on both sides of their number are tried.
  const auto below =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(data))), 32, 128);
  for (const std::int64_t limit : {below, 2 * below}) {
    const std::int64_t blocks = std::clamp<std::int64_t>(kRegisters / (limit * threads), 1,
                                                         variant.kernel->architecture.blocks_that_fit(block));
    survey.propose(with_fixed_block(survey, {{"launch-bounds", {std::to_string(blocks)}}}),
                   fmt::format("the kernel may run best with up to {} registers", limit));
  }
}

}  // namespace

const Rewrite kLaunchBounds{"launch-bounds", "launch-bounds(BLOCKS)", 1, 1, propose, apply, nullptr, false};

}  // namespace autotune::rewriter
