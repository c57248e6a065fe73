// round-product(first) or round-product(second)
//
//   a * b + c * d   ->   a * b + __fmul_rn(c, d)
//
// Of two products that are added, the compiler fuses one with the sum, and which may change when the code around them
// does. This step has it round the one that is named. Without fusing, as with --fmad=false, nothing changes.
#include <algorithm>

#include "rewriter/emit/code/function_changes.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

bool is_float_operation(const Node& node, std::string_view operation) {
  return node.is(Kind::kBinary, operation) && node.type->kind == Type::Kind::kFloat &&
         (node.type->bytes == 4 || node.type->bytes == 8);
}

bool adds_products(const Node& node) {
  return (is_float_operation(node, "+") || is_float_operation(node, "-")) &&
         std::ranges::all_of(node.children,
                             [](const NodePtr& term) { return is_float_operation(*without_parens(term), "*"); });
}

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "first" && step.arguments[0] != "second") reject_form(step, kRoundProduct.usage);
  const std::size_t side = step.arguments[0] == "second";
  const NodePtr before = variant.body;
  change_functions(variant, "rounded", [&](const Function&, const NodePtr& body) {
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (!adds_products(was)) return now;
      const NodePtr& product = without_parens((*now)[side]);
      const char* name = was.type->bytes == 4 ? "__fmul_rn" : "__dmul_rn";
      return with_child(now, side, build::at(was.line, build::call(name, product->children, was.type)));
    });
  });
  if (variant.body == before) refuse({}, "the kernel adds no two products of floats");
}

}  // namespace

const Rewrite kRoundProduct{"round-product", "round-product(first) or round-product(second)", 1, 1, apply, false};

}  // namespace autotune::rewriter
