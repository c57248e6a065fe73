#include "rewriter/emit/code/quantifiers.h"

#include <fmt/format.h>

#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

std::string helper_for(Variant& variant, Quantifier quantifier) {
  const bool is_all = quantifier == Quantifier::kAll;
  return variant.helper(is_all ? "all_copies" : "any_copy", [&](const std::string& name) {
    return fmt::format(
        "// Whether a condition holds for {1} of the threads that one thread stands for.\n"
        "template <int @Copies, class @Condition>\n"
        "__device__ __forceinline__ bool {0}(Condition @holds) {{\n"
        "  bool @{2} = {3};\n"
        "#pragma unroll\n"
        "  for (int @copy = 0; copy < Copies; ++copy) {2} = {2} {4} holds(copy);\n"
        "  return {2};\n"
        "}}",
        name, is_all ? "each" : "any", is_all ? "all" : "any", is_all, is_all ? "&&" : "||");
  });
}

}  // namespace

NodePtr quantified(Variant& variant, Quantifier quantifier, const Node& copies, const NodePtr& condition) {
  return build::make({.kind = Kind::kAllCopies,
                      .children = {condition},
                      .text = fmt::format("{}<{}>", helper_for(variant, quantifier), copies.text),
                      .type = bool_type(),
                      .variable = copies.variable,
                      .value = copies.value,
                      .axis = copies.axis});
}

}  // namespace autotune::rewriter
