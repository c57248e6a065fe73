// unroll(k@12,8) or unroll(k@12,full)
//
//   for (int k = 0; k < n; ++k)   ->   #pragma unroll 8
//                                      for (int k = 0; k < n; ++k)
//
// The compiler unrolls by four at most where it does not know the length, and not at all where it finds the body large.
// A pragma changes no result, so nothing must hold.
#include "rewriter/rewrites/latency/unroll.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/emit/code/function_changes.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

constexpr int kLargestFactor = 256;

// Another pragma, or an attribute, would be lost.
bool is_replaceable(const std::string& pragma) {
  return pragma.empty() || (pragma.find("unroll") != std::string::npos && pragma.find('\n') == std::string::npos);
}

void apply(const Step& step, Variant& variant) {
  const std::string wanted = step.arguments[1] == "full"
                                 ? kUnroll
                                 : fmt::format("{} {}", kUnroll, number_argument(step, 1, 1, kLargestFactor));
  bool is_found = false;
  const NodePtr before = variant.body;
  change_functions(variant, "unrolled", [&](const Function&, const NodePtr& body) {
    const std::set<const Node*> unused = fallback_nodes(body);
    return transform_loops(body, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) -> NodePtr {
      if (unused.contains(was.get()) || name_of_loop(was) != step.arguments[0]) return nullptr;
      if (!is_replaceable(pragma)) refuse(was->line, "the loop has another pragma or an attribute");
      is_found = true;
      return pragma == wanted ? nullptr : with_pragma(wanted, now);
    });
  });
  if (!is_found) throw MissingLoop(step.arguments[0], "outside a macro");
  if (variant.body == before) refuse({}, fmt::format("the loop {} has that pragma already", step.arguments[0]));
  variant.reliance = Reliance::kNone;
}

}  // namespace

bool can_unroll(const Variant& variant, const Node& loop) {
  const auto is_pragma = [&](const Node& node) { return node.is(Kind::kPragma) && node[0].get() == &loop; };
  const NodePtr pragma = find_node_or_in_callees(variant.body, is_pragma);
  if (pragma && (pragma->text == kUnroll || !is_replaceable(pragma->text) || !has_text(pragma))) return false;
  // A loop in a function that a rewrite wrote has no line.
  return loop.is_loop() && loop.line.file && (!loop.parsed || loop.span);
}

const Rewrite kUnrollLoop{"unroll", "unroll(COUNTER@LINE,FACTOR) or unroll(COUNTER@LINE,full)", 2, 2, apply};

}  // namespace autotune::rewriter
