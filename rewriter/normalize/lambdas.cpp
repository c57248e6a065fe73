#include "rewriter/normalize/lambdas.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/normalize/inline_calls.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

bool declares_lambda(const Node& node) { return node.is(Kind::kText, kLocalLambda); }
bool calls_lambda(const Node& node) { return node.callee && node.callee->is_local_lambda; }

// A lambda lives from its declaration to the end of that block.
void refuse_stale_copies(const NodePtr& block) {
  for (auto each = block->children.begin(); each != block->children.end(); ++each) {
    if (!declares_lambda(**each)) continue;
    const NodePtr rest = build::sequence({each, block->children.end()});
    const Variables written = effects_of(rest).writes;
    visit_with_callees(rest, [&](const Node& call) {
      if (!calls_lambda(call) || !(*each)->span.contains(call.callee->text->whole)) return;
      for (const VariablePtr& copied : call.callee->copied) {
        if (written.contains(copied.get()) || (copied->escaped && !innermost(*copied->type).is_const))
          refuse((*each)->line, fmt::format("this lambda has a copy of '{}', which may change", copied->name));
      }
    });
  }
}

}  // namespace

void write_out_lambdas(Variant& variant) {
  if (!find_node(variant.body, declares_lambda)) return;
  visit_with_callees(variant.body, [](const Node& node) {
    if (std::ranges::none_of(node.children, [](const NodePtr& child) { return declares_lambda(*child); })) return;
    if (!node.is(Kind::kBlock)) refuse(node.line, "a lambda is declared in this statement's header");
    refuse_stale_copies(std::make_shared<Node>(node));
  });
  const NodePtr body = inline_calls(variant, variant.body, [](const Function& each) { return each.is_local_lambda; });
  if (const NodePtr call = find_node(body, calls_lambda))
    refuse(call->line, fmt::format("the lambda {} cannot be written out here", call->text));
  variant.body = transform(body, [](const Node& was, const NodePtr& now) {
    return declares_lambda(was) ? build::comment("A lambda is written out where it was called.") : now;
  });
}

}  // namespace autotune::rewriter
