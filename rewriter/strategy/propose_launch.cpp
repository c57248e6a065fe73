// Proposals that fix what the launch gives: its block, its small arguments, and its registers.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "rewriter/analysis/warp.h"
#include "rewriter/rewrites/launch/specialize.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// A loop's length is a size of the problem if a buffer grows with it. Under a window, such as a filter's, the loop only
// reaches what neighbouring threads start at.
bool is_window(const Analysis& analysis, int number) {
  const Atom* counter = analysis.loops.at(number).counter;
  return std::ranges::all_of(analysis.accesses, [&](const Access& access) {
    const Index step = access.address.coefficient([&](const Atom& atom) { return &atom == counter; });
    if (access.space != Space::kGlobal || !(access.address.dependence().axes & Dependence::kBlocks) || step == 0)
      return true;
    for (int axis = 0; axis < 3; ++axis) {
      const Index neighbour = thread_stride(access.address, axis);
      if (neighbour == step || neighbour == 0 - step || (step.constant() && neighbour.constant().value_or(0) != 0))
        return true;
    }
    return false;
  });
}

void propose_field(Survey& survey, std::size_t position, const ScalarField& field) {
  const auto is_field = [&](const Atom& atom) {
    return atom.op == Op::kParameter && std::cmp_equal(atom.first, position) &&
           std::cmp_equal(atom.second, field.offset);
  };
  std::uint64_t value = 0;
  std::memcpy(&value, survey.launch().arguments[position].data() + field.offset, field.type.bytes);
  if (value == 0 || std::cmp_greater(value, kMostUnrolledTrips)) return;
  bool bounds_loop = false;
  for (const auto& [number, loop] : survey.analysis().loops) {
    if (!has_atom(loop.condition, is_field)) continue;
    if (loop.condition.dependence().axes != Dependence::kLaunch || !is_window(survey.analysis(), number)) return;
    bounds_loop = true;
  }
  if (bounds_loop)
    survey.propose({{"specialize", {field.name, std::to_string(value)}}},
                   fmt::format("'{}' is small, and keeps a loop from unrolling", field.name));
}

Step fixed_block_step(const ModelLaunch& launch) {
  const Dim3& block = launch.shape.block;
  return {"specialize", {"block", std::to_string(block.x), std::to_string(block.y), std::to_string(block.z)}};
}

// Of a multiprocessor.
constexpr std::int64_t kRegisters = 65536;
constexpr std::int64_t kRegisterBytes = 4;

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

}  // namespace

Recipe with_fixed_block(const Survey& survey, Recipe steps) {
  if (!survey.variant().rule.block) steps.push_back(fixed_block_step(survey.launch()));
  return steps;
}

void propose_specializations(Survey& survey) {
  const auto is_block_size = [](const Atom& atom) { return atom.is(Builtin::kBlockDim); };
  const bool block_bounds_loop = std::ranges::any_of(survey.analysis().loops, [&](const auto& entry) {
    const Index& condition = entry.second.condition;
    return has_atom(condition, is_block_size) && !(condition.dependence().axes & Dependence::kBlocks);
  });
  if (block_bounds_loop && !survey.variant().rule.block)
    survey.propose({fixed_block_step(survey.launch())}, "the block's size keeps a loop from unrolling");

  const std::vector<Parameter>& parameters = survey.variant().kernel->info.parameters;
  for (std::size_t position = 0; position < survey.launch().arguments.size(); ++position) {
    for (const ScalarField& field : parameters[position].scalars)
      if (can_specialize(field)) propose_field(survey, position, field);
  }
}

// Bounds matter where a kernel is near a step in occupancy, and one with few variables is far below the first.
void propose_launch_bounds(Survey& survey) {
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

}  // namespace autotune::rewriter
