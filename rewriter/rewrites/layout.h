// What the layout rewrites share. An array whose rows are in its declaration, and whose every use names one element,
// gets new dimensions and subscripts here. Any other goes through index_mapping.h.
#pragma once

#include <functional>
#include <vector>

#include "rewriter/analysis/array_uses.h"
#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

inline constexpr std::int64_t kBytesAcrossBanks = 128;
inline constexpr int kStaticSharedLimit = 48 * 1024;
inline constexpr int kLongestRow = 1 << 16;

struct Dimension {
  NodePtr size;
  std::int64_t extent;
};

// Refuses an array whose dimensions are not written in the kernel.
std::vector<Dimension> dimensions_of(const Variant& variant, const Variable& array);

// Whether apply_layout() can take the array, with subscripts that may be written twice.
bool has_plain_uses(const Variant& variant, const Variable& array);

// Refuses unless every use of the array is accounted for.
void apply_layout(Variant& variant, const Variable& array, const std::vector<Dimension>& dimensions,
                  const std::function<Nodes(Nodes subscripts)>& mapping, WideUses wide_uses = WideUses::kRefused);

// `tile[0][0]`, with that many subscripts, for a sizeof.
std::string first_part(const Variable& array, int subscripts);

// A static_assert for a size that a layout relies on, and the body with it after the array's declaration, or first.
NodePtr layout_assertion(const std::string& condition, const std::string& array_name);
bool is_layout_assertion(const Node& node);
NodePtr with_assertion(const NodePtr& body, const Variable& array, const NodePtr& assertion);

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
