// Proposals that move constant tables and local arrays to faster memory.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/latency/unroll.h"
#include "rewriter/rewrites/storage/constant/constant.h"
#include "rewriter/rewrites/storage/constant/mentions.h"
#include "rewriter/rewrites/storage/local_to_shared/columns.h"
#include "rewriter/rewrites/storage/local_to_shared/local_to_shared.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// How many more turns a warp takes to read the table than it would if its lanes agreed.
double replays_of(const Survey& survey, const Variable& table) {
  constexpr double kWorthTrying = 1.5;
  const TableMentions mentions = mentions_of(survey.variant().body, table);
  double replays = 0;
  for (const Traffic& traffic : survey.traffic()) {
    const Access& access = *traffic.access;
    // The copy into shared memory has no text.
    if (!access.object || !access.line.file || access.space == Space::kGlobal) continue;
    if (access.variable == &table && traffic.excess() >= kWorthTrying) replays += traffic.units - traffic.ideal_units;
    const bool is_lent = mentions.lent.contains(access.variable) && !access.address.dependence().is_same_in_block();
    if (is_lent || (access.variable != &table && diverges_through_pointer(access, table, mentions)))
      replays += (kWarpSize - 1) * traffic.requests;
  }
  return replays;
}

// For each table that lanes read at different addresses, the steps worth trying, the likelier first.
std::vector<std::vector<Step>> constant_steps(const Survey& survey) {
  const Variant& variant = survey.variant();
  const double warps = warps_in(survey.tuned_shape().block);
  std::vector<std::vector<Step>> all;
  for (const ConstantTable& table : variant.kernel->constant_tables) {
    const double replays = warps * replays_of(survey, *table.variable);
    if (replays == 0 || variant.global_tables.contains(table.variable.get())) continue;
    // A block reads each word of the table once to copy it. The model guesses at trip counts, hence the margins.
    constexpr double kHopeless = 0.25;
    constexpr double kNegligible = 16;
    const double gain = replays * kBankBytes / static_cast<double>(table.variable->type->bytes);
    const std::string name = table_name(*variant.kernel, *table.variable);
    std::vector<Step> steps{{"constant", {name, "global"}}};
    if (gain > kHopeless)
      steps.insert(gain > kNegligible || !table.obstacle.empty() ? steps.begin() : steps.end(),
                   {"constant", {name, "shared"}});
    all.push_back(steps);
  }
  return all;
}

// Once the array is in shared memory, unrolling these lets the compiler keep what it has read in registers.
Recipe loops_to_unroll(const Survey& survey, const Variable& array) {
  constexpr std::int64_t kSurelyUnrolled = 16;
  Dependence used;
  for (const Access& access : survey.analysis().accesses) {
    if (access.variable == &array && is_fixed_by_unrolling(access.address, survey.analysis()))
      used |= access.address.dependence();
  }
  Recipe steps;
  for (const int number : used.loops) {
    const Loop& loop = survey.analysis().loops.at(number);
    const Step step = full_unroll_step(loop.node);
    if (constant_trips(loop).value_or(0) > kSurelyUnrolled && !has_step_like(steps, step) &&
        can_unroll(survey.variant(), *loop.node))
      steps.push_back(step);
  }
  return steps;
}

// `a[0][k]` for every element is undefined, yet it works until the array is in registers. With no real launch the
// model guesses at the parameters, so only a subscript that needs none is evidence.
const Access* find_flat_walk(const Survey& survey, const Variable& array) {
  const Access* stray = rank(*array.type) > 1
                            ? find_stray_subscript(survey.analysis(), survey.launch(), array, survey.variant().rule)
                            : nullptr;
  if (!stray || !survey.launch().arguments.empty()) return stray;
  return is_fixed_by_unrolling(stray->address, survey.analysis()) ? stray : nullptr;
}

}  // namespace

void propose_constants(Survey& survey) {
  for (const std::vector<Step>& steps : constant_steps(survey)) {
    for (const Step& step : steps)
      survey.propose({step}, fmt::format("lanes read '{}' at different addresses", step.arguments[0]));
  }
}

void propose_locals_in_shared(Survey& survey) {
  // With more than this in a block for any launch, few blocks would fit on a multiprocessor.
  constexpr std::int64_t kMostBytesInPlace = std::int64_t{32} * 1024;
  const Variant& variant = survey.variant();
  const std::vector<VariablePtr> all = local_aggregates(*variant.kernel);
  const std::int64_t columns = columns_for(variant.tuned_block().value_or(survey.launch().shape.block));
  std::int64_t spare = spare_shared_bytes(variant);

  Recipe together;
  for (const VariablePtr& array : all) {
    const bool is_dynamic = std::ranges::any_of(survey.traffic(), [&](const Traffic& traffic) {
      return traffic.access->variable == array.get() &&
             !is_fixed_by_unrolling(traffic.access->address, survey.analysis());
    });
    const Step step{"local-to-shared", {aggregate_name(all, *array)}};
    if (!is_dynamic || has_step_like(together, step) || !survey.with(with_fixed_block(survey, {step}))) continue;
    const std::string reason = fmt::format("'{}' is in local memory", array->name);
    survey.propose(with_fixed_block(survey, {step}), reason);
    if (!variant.tuned_block() && array->type->bytes * columns_for({}) <= std::min(spare, kMostBytesInPlace))
      survey.propose({step}, reason);
    if (array->type->bytes * columns > spare) continue;
    spare -= array->type->bytes * columns;
    together.push_back(step);
    for (const Step& unroll : loops_to_unroll(survey, *array))
      if (!has_step_like(together, unroll)) together.push_back(unroll);
  }
  if (together.empty()) return;

  // Local and constant memory replay a warp's requests in the same pipeline, so either fault may hide the other.
  survey.propose(with_fixed_block(survey, together), "arrays are in local memory");
  for (std::size_t choice = 0; choice < 2; ++choice) {
    Recipe steps = together;
    for (const std::vector<Step>& choices : constant_steps(survey)) {
      const Step& step = choices[std::min(choice, choices.size() - 1)];
      if (survey.with({step})) steps.push_back(step);
    }
    survey.propose(with_fixed_block(survey, steps), "arrays are in local memory, and lanes read different constants");
  }
}

void propose_registers(Survey& survey) {
  for (const NodePtr& declarator : local_array_declarators(survey.variant().kernel->function->body)) {
    const Variable& array = *declarator->variable;
    bool is_dynamic = false;
    bool needs_unrolling = false;
    for (const Access* access : accesses_to(array, survey.variant().body, survey.analysis())) {
      is_dynamic |= !is_fixed_by_unrolling(access->address, survey.analysis());
      needs_unrolling |= !access->address.dependence().loops.empty();
    }
    // Short loops are unrolled without being asked.
    constexpr std::int64_t kSurelyUnrolled = 16;
    const std::int64_t elements = array.type->bytes / std::max<std::int64_t>(1, innermost(*array.type).bytes);
    if (!is_dynamic && !(needs_unrolling && elements > kSurelyUnrolled)) continue;
    if (const Access* stray = find_flat_walk(survey, array)) {
      survey.report_refusal(stray->line, fmt::format("a subscript of '{}' runs on into the next row", array.name));
      continue;
    }
    survey.propose({{"registers", {array_name(survey.variant(), array)}}},
                   fmt::format("'{}' {} in local memory", array.name, is_dynamic ? "is" : "may be"));
  }
}

}  // namespace autotune::rewriter
