// aggregate(atomics)
//
//   atomicAdd(&sums[key], x);   ->   atomicAdd_in_warp(&sums[key], x);
//
// Where all active lanes of a warp update one integer, they combine their operands and one lane makes the atomic.
// Without a race, nothing but another atomic could tell which lane that was.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/atomics.h"
#include "rewriter/emit/code/function_changes.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

std::string helper_for(Variant& variant, const Node& call) {
  std::string reduction = atomic_operation(call);
  const bool has_sign = reduction == "Min" || reduction == "Max";
  reduction[0] = static_cast<char>(std::tolower(reduction[0]));
  return variant.helper(call.text + "_in_warp", [&](const std::string& name) {
    return fmt::format(
        "template <class @Number, class @Operand>\n"
        "__device__ __forceinline__ void {0}(Number* @element, Operand @operand) {{\n"
        "  Number @total = Number(operand);\n"
        "#if __CUDA_ARCH__ >= 800\n"
        "  const unsigned @lanes = __activemask();\n"
        "  int @agree;\n"
        "  __match_all_sync(lanes, reinterpret_cast<unsigned long long>(element), &agree);\n"
        "  if (agree) {{\n"
        "    total = Number(__reduce_{2}_sync(lanes, {3}));\n"
        "    const unsigned @lane = ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;\n"
        "    if (lanes >> lane != 1) return;\n"
        "  }}\n"
        "#endif\n"
        "  ::{1}(element, total);\n"
        "}}",
        name, call.text, reduction, has_sign ? "total" : "unsigned(total)");
  });
}

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "atomics") reject_form(step, kAggregate.usage);
  const Analysis& analysis = facts_of(variant);
  const AtomicUpdates updates(analysis, variant.body);
  std::set<const Node*> calls;
  for (const Access& access : analysis.accesses) {
    const auto is_plain = [](const NodePtr& argument) {
      return without_conversions(argument)->type->kind != Type::Kind::kRecord;
    };
    if (!updates.has(access) || !access.call->parsed || access.type->bytes != 4 ||
        !std::ranges::all_of(access.call->children, is_plain))
      continue;
    updates.refuse_observers(access);
    calls.insert(access.call);
  }
  if (calls.empty()) refuse({}, "no atomic on an integer of 32 bits commutes and leaves its result unused");
  change_functions(variant, "aggregated", [&](const Function&, const NodePtr& body) {
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (!calls.contains(&was)) return now;
      return build::at(was.line, build::call(helper_for(variant, was), now->children, was.type, kAtomic));
    });
  });
}

}  // namespace

const Rewrite kAggregate{"aggregate", "aggregate(atomics)", 1, 1, apply, false};

}  // namespace autotune::rewriter
