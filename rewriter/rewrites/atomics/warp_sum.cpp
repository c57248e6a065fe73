#include "rewriter/rewrites/atomics/warp_sum.h"

#include <fmt/format.h>

namespace autotune::rewriter {

// Helpers are declared in the order of their wishes, and this one comes before its callers.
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

}  // namespace autotune::rewriter
