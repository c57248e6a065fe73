// constant(cosines,shared) or constant(cosines,global)
//
//   __constant__ float cosines[N];        shared:  __shared__ decltype(cosines) cosines_shared;
//   ... cosines[phase] ...           ->            copy_to_shared(cosines_shared, cosines);
//                                                  __syncthreads();
//                                                  ... cosines_shared[phase] ...
//                                         global:  __device__ float cosines[N];
//
// Constant memory serves a warp one address at a time. A table does not change while a kernel runs, so a read may go
// to the table or to a copy of it, and only an address can tell the two apart. The copy is made before any thread can
// return.
#include "rewriter/rewrites/constant.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/warp.h"
#include "rewriter/rewrites/constant_copy.h"
#include "rewriter/rewrites/constant_mentions.h"

namespace autotune::rewriter {
namespace {

void move_to_global(Variant& variant, const ConstantTable& table) {
  const Variable& original = *table.variable;
  if (!table.obstacle.empty())
    refuse(original.line, fmt::format("'{}' must stay in constant memory: {}", original.name, table.obstacle));
  // Assembly may load from an address with ld.const.
  if (original.line.file->text.find("ld.const") != std::string::npos)
    refuse(original.line, fmt::format("assembly may rely on '{}' being in constant memory", original.name));
  variant.global_tables.insert(&original);
  variant.reliance = Reliance::kNone;
}

std::string table_name(const ParsedKernel& kernel, const Variable& table) {
  const auto is_namesake = [&](const ConstantTable& other) { return other.variable->name == table.name; };
  const bool is_ambiguous = std::ranges::count_if(kernel.constant_tables, is_namesake) > 1;
  return is_ambiguous ? fmt::format("{}@{}", table.name, table.line.number) : table.name;
}

void apply(const Step& step, Variant& variant) {
  const std::string& place = step.arguments[1];
  if (place != "shared" && place != "global")
    throw InputError(fmt::format("in '{}', '{}' should be shared or global", to_string({step}), place));
  for (const ConstantTable& table : variant.kernel->constant_tables) {
    if (table_name(*variant.kernel, *table.variable) == step.arguments[0])
      return place == "shared" ? move_to_shared(variant, table) : move_to_global(variant, table);
  }
  throw InputError(
      fmt::format("in '{}', the kernel reads no __constant__ variable '{}'", to_string({step}), step.arguments[0]));
}

// How many more turns a warp takes to read the table than it would if its lanes agreed.
double replays_of(const Survey& survey, const Variable& table) {
  constexpr double kWorthTrying = 1.5;
  const TableMentions mentions = mentions_of(survey.variant().body, table);
  double replays = 0;
  for (const Traffic& traffic : survey.traffic()) {
    const Access& access = *traffic.access;
    // The copy into shared memory has no text.
    if (!access.object || !access.line.file) continue;
    if (access.variable == &table && traffic.excess() >= kWorthTrying) replays += traffic.units - traffic.ideal_units;
    const bool is_lent = mentions.lent.contains(access.variable) && differs_between_lanes(access);
    if (is_lent || (access.variable != &table && diverges_through_pointer(access, table, mentions)))
      replays += (kWarpSize - 1) * traffic.requests;
  }
  return replays;
}

void propose(Survey& survey) {
  for (const std::vector<Step>& steps : constant_steps(survey)) {
    for (const Step& step : steps)
      survey.propose({step}, fmt::format("lanes read '{}' at different addresses", step.arguments[0]));
  }
}

}  // namespace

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

const Rewrite kConstant{"constant", "constant(TABLE,shared) or constant(TABLE,global)", 2, 2, propose, apply};

}  // namespace autotune::rewriter
