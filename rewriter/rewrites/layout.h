// A layout is new dimensions for a shared array, and a mapping that is applied to the subscripts of every use.
#pragma once

#include <functional>
#include <vector>

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

struct Dimension {
  NodePtr size;
  std::int64_t extent;
};

// Refuses an array that has no rows, or whose dimensions are not in its declaration.
std::vector<Dimension> dimensions_of(const NodePtr& declarator);

// Refuses unless every use of the array is accounted for.
void apply_layout(Variant& variant, const NodePtr& declarator, const std::vector<Dimension>& dimensions,
                  const std::function<Nodes(Nodes subscripts)>& mapping);

struct ConflictedArray {
  NodePtr declarator;
  std::string name;  // as a step names it
  double degree;     // of its worst conflict
};

// The kernel's shared arrays in which the model finds conflicts. Reports those that no layout can be applied to.
std::vector<ConflictedArray> conflicted_arrays(Survey& survey);

}  // namespace autotune::rewriter
