// What the layout rewrites share. An array whose rows are in its declaration, and whose every use names one element,
// gets new dimensions and subscripts here. Any other goes through index_mapping.h.
#pragma once

#include <functional>
#include <vector>

#include "rewriter/analysis/hardware.h"
#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

inline constexpr int kLongestRow = 1 << 16;

struct ArrayDimension {
  NodePtr size;
  std::int64_t extent;
};

// Refuses an array whose dimensions are not written in the kernel.
std::vector<ArrayDimension> dimensions_of(const Variant& variant, const Variable& array);

// Whether apply_layout() can take the array, with subscripts that may be written twice.
bool has_plain_uses(const Variant& variant, const Variable& array);

// Refuses an array whose accesses go through an index function already.
void refuse_second_layout(const Variant& variant, const Variable& array);

// Refuses unless every use of the array is accounted for.
void apply_layout(Variant& variant, const Variable& array, const std::vector<ArrayDimension>& dimensions,
                  const std::function<Nodes(Nodes subscripts)>& mapping, WideUses wide_uses = WideUses::kRefused);

}  // namespace autotune::rewriter
