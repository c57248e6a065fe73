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
#include "rewriter/rewrites/storage/constant/constant.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/threads/warp.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/storage/constant/copy.h"
#include "rewriter/rewrites/storage/constant/mentions.h"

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

void apply(const Step& step, Variant& variant) {
  const std::string& place = step.arguments[1];
  if (place != "shared" && place != "global")
    throw MalformedStep(fmt::format("in '{}', '{}' should be shared or global", to_string({step}), place));
  for (const ConstantTable& table : variant.kernel->constant_tables) {
    if (table_name(*variant.kernel, *table.variable) == step.arguments[0])
      return place == "shared" ? move_to_shared(variant, table) : move_to_global(variant, table);
  }
  throw InputError(
      fmt::format("in '{}', the kernel reads no __constant__ variable '{}'", to_string({step}), step.arguments[0]));
}

}  // namespace

std::string table_name(const ParsedKernel& kernel, const Variable& table) {
  const auto is_namesake = [&](const ConstantTable& other) { return other.variable->name == table.name; };
  const bool is_ambiguous = std::ranges::count_if(kernel.constant_tables, is_namesake) > 1;
  return is_ambiguous ? fmt::format("{}@{}", table.name, table.line.number) : table.name;
}

const Rewrite kConstant{"constant", "constant(TABLE,shared) or constant(TABLE,global)", 2, 2, apply};

}  // namespace autotune::rewriter
