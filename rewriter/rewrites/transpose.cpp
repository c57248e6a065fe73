// transpose(a), or transpose(a,0) to swap dimension 0 with the last rather than the last two
//
//   __shared__ float a[16][32];   ->   __shared__ float a[32][16];
//   a[x][y] = ...                      a[y][x] = ...
//
// Each use must name one element, and the two subscripts must not depend on the order of their evaluation.
#include <fmt/format.h>

#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/layout.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

void apply(const Step& step, Variant& variant) {
  const NodePtr declarator = array_argument(step, variant, Storage::kShared);
  std::vector<Dimension> dimensions = dimensions_of(declarator);
  const int before_last = static_cast<int>(dimensions.size()) - 2;
  const int other = step.arguments.size() > 1 ? number_argument(step, 1, 0, before_last) : before_last;
  std::swap(dimensions[other], dimensions.back());

  apply_layout(variant, declarator, dimensions, [&](Nodes subscripts) {
    for (const NodePtr& first : subscripts) {
      const Effects effects = effects_of(first);
      for (const NodePtr& second : subscripts) {
        if (first == second || effects.is_pure()) continue;
        if (!effects_of(second).is_pure() || effects_of(second).is_changed_by(effects))
          refuse(first->line, fmt::format("a subscript of '{}' has an effect on another", declarator->text));
      }
    }
    std::swap(subscripts[other], subscripts.back());
    return subscripts;
  });
}

void propose(Survey& survey) {
  for (const ConflictedArray& array : conflicted_arrays(survey)) {
    const int before_last = std::max(0, rank(*array.declarator->type) - 2);
    for (int other = before_last; other >= 0; --other) {
      Recipe steps{{"transpose", {array.name}}};
      if (other != before_last) steps[0].arguments.push_back(std::to_string(other));
      if (survey.relative_cost(steps).value_or(1) < 1)
        survey.propose(steps, fmt::format("'{}' has a {:.3g}-way bank conflict", array.name, array.degree));
    }
  }
}

}  // namespace

const Rewrite kTranspose{"transpose", "transpose(ARRAY) or transpose(ARRAY,DIMENSION)", 1, 2, propose, apply};

}  // namespace autotune::rewriter
