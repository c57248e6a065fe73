#include "rewriter/rewrites/atomics/warp_sum.h"

#include <fmt/format.h>

namespace autotune::rewriter {

// Helpers are declared in the alphabetical order of the names wished for, so each here sorts before its callers.
std::string warp_sum_helper(Variant& variant) {
  return variant.helper("add_in_warp", [](const std::string& name) {
    return fmt::format(
        "// atomicAdd, with a single atomic where all of `lanes` have the same element.\n"
        "template <class @Number, class @Operand>\n"
        "__device__ __forceinline__ void {}(unsigned @lanes, Number* @element, Operand @operand) {{\n"
        "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700\n"
        "  ::atomicAdd(element, Number(operand));\n"
        "#else\n"
        "  const unsigned @lane = ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;\n"
        "  Number @total = Number(operand);\n"
        "  // Each active lane has the total of its `width` neighbours, and takes that of the next from any of them.\n"
        "#pragma unroll\n"
        "  for (unsigned @width = 1; width < 32; width *= 2) {{\n"
        "    const unsigned @others = lanes & (((1u << width) - 1) << ((lane ^ width) & ~(width - 1)));\n"
        "    const Number @part = __shfl_sync(lanes, total, others != 0 ? 31 - __clz(int(others)) : int(lane));\n"
        "    if (others != 0) total += part;\n"
        "  }}\n"
        "  int @agree;\n"
        "  __match_all_sync(lanes, reinterpret_cast<unsigned long long>(element), &agree);\n"
        "  if (!agree || lanes >> lane == 1) ::atomicAdd(element, agree ? total : Number(operand));\n"
        "#endif\n"
        "}}",
        name);
  });
}

// A warp has more lanes than there are sums, so each round of shuffles also halves the sums that a lane looks after.
// Six sums then take 9 shuffles and one atomic instruction, in place of 30 and six.
std::string warp_sums_helper(Variant& variant) {
  const std::string one = warp_sum_helper(variant);
  const std::string list = variant.helper("list_addends", [](const std::string& name) {
    return fmt::format(
        "template <class @Number>\n"
        "__device__ __forceinline__ void {0}(Number**, Number*) {{}}\n"
        "template <class Number, class @Operand, class... @Rest>\n"
        "__device__ __forceinline__ void {0}(Number** @elements, Number* @operands, Number* @element,\n"
        "    Operand @operand, Rest... @rest) {{\n"
        "  *elements = element;\n"
        "  *operands = Number(operand);\n"
        "  {0}(elements + 1, operands + 1, rest...);\n"
        "}}",
        name);
  });
  return variant.helper("warp_atomic_adds", [&](const std::string& name) {
    return fmt::format(
        "// {1} for each element and its operand. Where a whole warp has the same elements, lane n adds to the nth.\n"
        "template <class @Number, class... @Rest>\n"
        "__device__ __forceinline__ void {0}(Number* @element, Rest... @rest) {{\n"
        "  constexpr unsigned @kCount = sizeof...(Rest) / 2 + 1, @kSlots = kCount > 4 ? {2} : kCount > 2 ? 4 : 2;\n"
        "  Number *@elements[kCount], @totals[kSlots] = {{}};\n"
        "  {3}(elements, totals, element, rest...);\n"
        "  const unsigned @lanes = __activemask();\n"
        "#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700\n"
        "  const unsigned @lane = ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;\n"
        "  bool @is_uniform = lanes == 0xffffffffu;\n"
        "#pragma unroll\n"
        "  for (unsigned @slot = 0; slot < kCount; ++slot) {{\n"
        "    int @agree;\n"
        "    __match_all_sync(lanes, reinterpret_cast<unsigned long long>(elements[slot]), &agree);\n"
        "    is_uniform &= agree != 0;\n"
        "    if (lane == slot) element = elements[slot];\n"
        "  }}\n"
        "  if (is_uniform) {{\n"
        "#pragma unroll\n"
        "    for (unsigned @pairs = kSlots / 2; pairs > 0; pairs /= 2) {{\n"
        "#pragma unroll\n"
        "      for (unsigned slot = 0; slot < pairs; ++slot) {{\n"
        "        const Number @low = totals[slot], @high = totals[slot + pairs];\n"
        "        totals[slot] = (lane & pairs ? high : low) + __shfl_xor_sync(0xffffffffu, lane & pairs ? low : high, "
        "pairs);\n"
        "      }}\n"
        "    }}\n"
        "#pragma unroll\n"
        "    for (unsigned @width = kSlots; width < 32; width *= 2)\n"
        "      totals[0] += __shfl_xor_sync(0xffffffffu, totals[0], width);\n"
        "    if (lane < kCount) ::atomicAdd(element, totals[0]);\n"
        "    return;\n"
        "  }}\n"
        "#endif\n"
        "#pragma unroll\n"
        "  for (unsigned slot = 0; slot < kCount; ++slot) {1}(lanes, elements[slot], totals[slot]);\n"
        "}}",
        name, one, kMostSumsAtOnce, list);
  });
}

}  // namespace autotune::rewriter
