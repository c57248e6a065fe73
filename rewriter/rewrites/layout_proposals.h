// Which shared arrays are worth a new layout.
#pragma once

#include <string>
#include <vector>

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

struct ConflictedArray {
  VariablePtr array;
  std::string name;    // as a step names it
  std::string reason;  // for a proposal

  // For a flat array, the row lengths that its indices suggest, in elements.
  std::vector<std::int64_t> rows;

  // A subscript that runs past its dimension. Only a mapping of whole offsets is right then.
  const Access* stray = nullptr;
};

// The shared arrays in which the model finds conflicts.
std::vector<ConflictedArray> conflicted_arrays(Survey& survey);

// Proposes the one of these steps that the model likes best, if it gains anything.
void propose_best(Survey& survey, const std::vector<Step>& steps, const std::string& reason);

// False, with a refusal reported, if a subscript runs past its dimension.
bool keeps_to_dimensions(Survey& survey, const ConflictedArray& conflicted);

}  // namespace autotune::rewriter
