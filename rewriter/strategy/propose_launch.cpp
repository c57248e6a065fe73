// Proposals that fix what the launch gives: its block, its small arguments, and its registers.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/model/inference/integers.h"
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

// A small integer argument, and what the kernel does with it.
struct SmallArgument {
  Step step;
  bool is_window = false;  // it bounds loops, and only windows
  bool is_worth_fixing = false;
};

std::uint64_t value_of(const Arguments& arguments, std::size_t position, const ScalarField& field) {
  std::uint64_t value = 0;
  std::memcpy(&value, arguments[position].data() + field.offset, field.type.bytes);
  return value;
}

SmallArgument judge_field(const Survey& survey, std::size_t position, const ScalarField& field, IntegerUse use) {
  const auto is_field = [&](const Atom& atom) {
    return atom.op == Op::kParameter && std::cmp_equal(atom.first, position) &&
           std::cmp_equal(atom.second, field.offset);
  };
  const Analysis& analysis = survey.analysis();
  const std::uint64_t value = value_of(survey.launch().arguments, position, field);
  bool bounds_loop = false;
  bool is_length = false;
  for (const auto& [number, loop] : analysis.loops) {
    if (!has_atom(loop.condition, is_field)) continue;
    bounds_loop = true;
    is_length |= loop.condition.dependence().axes != Dependence::kLaunch || !is_window(analysis, number);
  }
  const auto is_flag = [&](const Atom& atom) {
    return atom.op == Op::kEqual && atom.operands[0].atom() && is_field(*atom.operands[0].atom()) &&
           atom.operands[1].constant();
  };
  bool is_used = bounds_loop;
  bool steers = false;
  for (const Access& access : analysis.accesses) is_used |= has_atom(access.address, is_field);
  for (const auto& [number, branch] : analysis.branches) {
    is_used |= has_atom(branch.value, is_field);
    steers |= has_atom(branch.value, is_flag) || (branch.value.atom() && is_field(*branch.value.atom()));
  }

  constexpr std::uint64_t kTiny = 7;  // a length that is more likely a filter's than the problem's
  const Dim3& block = survey.launch().shape.block;
  const bool is_small = value > 0 ? std::cmp_less_equal(value, kMostUnrolledTrips) : steers && !bounds_loop;
  // An argument that is the block's size changes only with the block.
  const bool follows_block = value > 1 && (value == block.x || value == block.y) && use != IntegerUse::kExtent &&
                             !shared_arrays(survey.variant().body).empty();
  return {{"specialize", {field.name, std::to_string(value)}},
          is_small && bounds_loop && !is_length,
          is_used && (follows_block || (is_small && (!is_length || value <= kTiny)))};
}

std::vector<SmallArgument> small_arguments(const Survey& survey) {
  const KernelInfo& info = survey.variant().kernel->info;
  const ModelLaunch& launch = survey.launch();
  const std::map<std::string, IntegerUse> uses = classify_integers(info, survey.analysis());
  std::vector<SmallArgument> found;
  for (std::size_t position = 0; position < launch.arguments.size(); ++position) {
    for (const ScalarField& field : info.parameters[position].scalars) {
      const auto differs = [&](const ModelLaunch& other) {
        return value_of(other.arguments, position, field) != value_of(launch.arguments, position, field);
      };
      if (!can_specialize(field) || std::ranges::any_of(launch.others, differs)) continue;
      const SmallArgument argument = judge_field(survey, position, field, uses.at(field.name));
      if (argument.is_worth_fixing && !has_step_like(survey.recipe(), argument.step) &&
          can_fix(survey.variant(), position, field))
        found.push_back(argument);
    }
  }
  return found;
}

Step fixed_block_step(const ModelLaunch& launch) {
  const Dim3& block = launch.shape.block;
  return {"specialize", {"block", std::to_string(block.x), std::to_string(block.y), std::to_string(block.z)}};
}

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

Recipe with_spare_registers(const Survey& survey, Recipe steps) {
  const std::uint64_t blocks = (survey.tuned_shape().grid.volume() + kMultiprocessors - 1) / kMultiprocessors;
  const auto most =
      static_cast<std::uint64_t>(survey.variant().kernel->architecture.blocks_that_fit(survey.tuned_shape().block));
  if (2 * blocks > most) return steps;
  steps.push_back({"launch-bounds", {std::to_string(blocks)}});
  return with_fixed_block(survey, steps);
}

void propose_specializations(Survey& survey) {
  const auto is_block_size = [](const Atom& atom) { return atom.is(Builtin::kBlockDim); };
  const bool block_bounds_loop = std::ranges::any_of(survey.analysis().loops, [&](const auto& entry) {
    const Index& condition = entry.second.condition;
    return has_atom(condition, is_block_size) && !(condition.dependence().axes & Dependence::kBlocks);
  });
  const bool steps_by_block =
      survey.knows_launch() && std::ranges::any_of(survey.analysis().accesses, [&](const Access& access) {
        return !access.address.dependence().loops.empty() && has_atom(access.address, is_block_size);
      });
  if ((block_bounds_loop || steps_by_block) && !survey.variant().rule.block)
    survey.propose({fixed_block_step(survey.launch())}, "the block's size keeps a loop from unrolling");

  for (const SmallArgument& argument : small_arguments(survey)) {
    if (argument.is_window)
      survey.propose({argument.step},
                     fmt::format("'{}' is small, and keeps a loop from unrolling", argument.step.arguments[0]));
  }
  if (const Recipe all = small_argument_steps(survey); !all.empty())
    survey.propose(all, "small arguments keep the compiler from folding indices and branches");
}

Recipe small_argument_steps(const Survey& survey) {
  Recipe steps;
  for (const SmallArgument& argument : small_arguments(survey)) steps.push_back(argument.step);
  return steps;
}

// Bounds matter where a kernel is near a step in occupancy, and one with few variables is far below the first.
void propose_launch_bounds(Survey& survey) {
  constexpr std::int64_t kFewVariables = 32;
  const Variant& variant = survey.variant();
  const std::int64_t data = registers_for_data(variant);
  if (const Recipe spare = with_spare_registers(survey, {});
      variant.least_blocks == 0 && survey.knows_launch() && !spare.empty())
    survey.refine(spare, "the grid is small, so registers cost no occupancy");
  if (variant.least_blocks != 0 || data < kFewVariables || (survey.analysis().loops.empty() && !survey.knows_launch()))
    return;
  const Dim3 block = variant.tuned_block().value_or(survey.launch().shape.block);
  const std::int64_t threads = std::int64_t{kWarpSize} * warps_in(block);

  // Not all variables live at once, so the limits on both sides of their number are tried.
  const auto below =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(data))), 32, 128);
  std::vector limits{below, 2 * below};
  if (survey.knows_launch()) limits.insert(limits.end(), {below * 5 / 8, below / 2});
  for (const std::int64_t limit : limits) {
    const std::int64_t blocks = std::clamp<std::int64_t>(kRegistersPerMultiprocessor / (limit * threads), 1,
                                                         variant.kernel->architecture.blocks_that_fit(block));
    survey.propose(with_fixed_block(survey, {{"launch-bounds", {std::to_string(blocks)}}}),
                   fmt::format("the kernel may run best with up to {} registers", limit));
  }
}

}  // namespace autotune::rewriter
