// round-product(first) or round-product(second)
//
//   a * b + c * d   ->   a * b + rounded_product(c, d)
//
// Of two products that are added, the compiler fuses one with the sum, and which may change when the code around them
// does. This step has it round the one that is named. Without fusing, as with --fmad=false, nothing changes.
#include <fmt/format.h>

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

// The sum may be in a constant expression, or in a function that the host compiles too. The intrinsic suits neither.
std::string helper_for(Variant& variant, const Type& type) {
  const bool is_double = type.bytes == 8;
  return variant.helper(is_double ? "rounded_double_product" : "rounded_product", [&](const std::string& name) {
    return fmt::format(
        "// A product that the compiler does not fuse with a sum.\n"
        "__host__ __device__ __forceinline__ constexpr {1} {0}({1} @left, {1} @right) {{\n"
        "#ifdef __CUDA_ARCH__\n"
        "  if (!__builtin_is_constant_evaluated()) return {2}(left, right);\n"
        "#endif\n"
        "  return left * right;\n"
        "}}",
        name, is_double ? "double" : "float", is_double ? "__dmul_rn" : "__fmul_rn");
  });
}

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "first" && step.arguments[0] != "second") reject_form(step, kRoundProduct.usage);
  const std::size_t side = step.arguments[0] == "second";
  const NodePtr before = variant.body;
  change_functions(variant, "rounded", [&](const Function&, const NodePtr& body) {
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (!adds_products(was)) return now;
      const NodePtr& product = without_parens((*now)[side]);
      const std::string name = helper_for(variant, *was.type);
      return with_child(now, side, build::at(was.line, build::call(name, product->children, was.type)));
    });
  });
  if (variant.body == before) refuse({}, "the kernel adds no two products of floats");
}

}  // namespace

const Rewrite kRoundProduct{"round-product", "round-product(first) or round-product(second)", 1, 1, apply, false};

}  // namespace autotune::rewriter
