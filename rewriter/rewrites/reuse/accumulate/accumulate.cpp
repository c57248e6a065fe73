// accumulate(j@8)
//
//   for (int j = 0; j < n; ++j)   ->   if (0 < n && is_outside(&y[i], &x[0], &x[n - 1])) {
//     y[i] += x[j];                      float y_sum = y[i];
//                                        for (int j = 0; j < n; ++j) y_sum += x[j];
//                                        y[i] = y_sum;
//                                      } else {
//                                        for (int j = 0; j < n; ++j) y[i] += x[j];
//                                      }
//
// Where `x` may overlap `y`, the compiler must store the sum in each iteration, and cannot load ahead of that store.
//
// No other thread may access the element while the loop runs, since nothing in the loop orders threads. The thread's
// own other accesses are checked beforehand, or are loads that compare their address with the element's. An element is
// read or written only if the original would have done so.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/emit/code/function_changes.h"
#include "rewriter/emit/code/lambda_copy.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/reuse/accumulate/text.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

constexpr unsigned kHarmlessTraits = kAtomic | kWritesArguments;

void refuse_unless_private(const ParsedKernel& kernel, const Function& function, const NodePtr& loop) {
  // Only the lambda's own body could give out the address of a capture, and then would not just borrow its object.
  const Variable* closure = is_given_lambda(kernel, function) ? function.parameters.front().get() : nullptr;
  refuse_traits(loop, ~kHarmlessTraits, "may need the element to be in memory");
  refuse_hidden_code(function, loop);
  if (effects_of(loop).returns) refuse(loop->line, "the loop may return before the element is stored");
  if (!can_take_apart(loop)) refuse(loop->line, "a macro writes the loop's header");
  visit(loop, [&](const NodePtr& node) {
    if (node->declares_static()) refuse(node->line, fmt::format("'{}' would be declared twice", node->text));
    if (node->is(Kind::kVariable) && node->variable->borrowed && node->variable.get() != closure)
      refuse(node->line, fmt::format("the reference '{}' may be to any element", node->text));
  });
}

Nodes statements_before(const NodePtr& body, const Node& loop) {
  Nodes before;
  visit(body, [&](const NodePtr& list) {
    if (!list->is(Kind::kBlock) && !list->is(Kind::kSequence)) return;
    const auto found = std::ranges::find_if(list->children, [&](const NodePtr& each) {
      return each.get() == &loop || (each->is(Kind::kPragma) && (*each)[0].get() == &loop);
    });
    if (found != list->children.end()) before.assign(list->children.begin(), found);
  });
  return before;
}

void accumulate_named(const Step& step, Variant& variant) {
  const NodePtr original = variant.body;
  change_functions(variant, "in_registers", [&](const Function& function, const NodePtr& body) {
    const std::set<const Node*> unused = fallback_nodes(body);
    return transform_loops(body, [&](const NodePtr& was, const NodePtr& now, const std::string& pragma) -> NodePtr {
      if (was != now || unused.contains(was.get()) || name_of_loop(was) != step.arguments[0]) return nullptr;
      refuse_unless_private(*variant.kernel, function, was);
      if (pragma.find('\n') != std::string::npos)
        refuse(was->line, "a directive stands between the loop and its pragma");
      const Analysis analysis = analyse(function, body, variant.apart_pointers);
      if (analysis.loop_number(*was) < 0) return nullptr;
      return accumulated(
          variant, {analysis, &function == variant.kernel->function.get(), was, statements_before(body, *was)}, pragma);
    });
  });
  if (variant.body == original) throw MissingLoop(step.arguments[0], "outside a macro");
}

// Accesses in a called function cannot be checked or replaced, and may be once the function is written out.
void apply(const Step& step, Variant& variant) {
  Variant inlined = variant;
  try {
    accumulate_named(step, variant);
  } catch (const Refused&) {
    std::set<const Function*> accessors;
    visit(inlined.body, [&](const NodePtr& loop) {
      if (!loop->is_loop() || name_of_loop(loop) != step.arguments[0]) return;
      visit_with_callees(loop, [&](const Node& call) {
        if (call.callee && effects_of(call.callee->body).touches_memory()) accessors.insert(call.callee.get());
      });
    });
    const NodePtr body =
        inline_calls(inlined, inlined.body, [&](const Function& each) { return accessors.contains(&each); });
    if (body == inlined.body) throw;
    inlined.body = body;
    accumulate_named(step, inlined);
    variant = std::move(inlined);
  }
}

}  // namespace

const Rewrite kAccumulate{"accumulate", "accumulate(COUNTER@LINE)", 1, 1, apply};

}  // namespace autotune::rewriter
