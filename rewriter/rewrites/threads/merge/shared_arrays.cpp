#include "rewriter/rewrites/threads/merge/shared_arrays.h"

#include <fmt/format.h>

#include "rewriter/emit/code/shared_copies.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

void add_escaped_shared(PerCopy& per_copy, const NodePtr& body) {
  if (per_copy.block_axes() == 0) return;
  visit(body, [&](const NodePtr& node) {
    if (const NodePtr use = node->callee ? find_node_or_in_callees(node->callee->body, &Node::names_shared) : nullptr)
      refuse(use->line, fmt::format("'{}' is shared memory that a function uses by its name", use->text));
    if (!node->names_shared()) return;
    const Variable& variable = *node->variable;
    refuse_hidden_use(variable);
    if (variable.type->bytes == 0)
      refuse(variable.line,
             fmt::format("'{}' is dynamic shared memory, which needs specialize(shared,BYTES)", variable.name));
    if (has_its_address_taken(body, variable)) per_copy.add(variable, per_copy.block_axes());
  });
}

NodePtr with_shared_copies(const PerCopy& per_copy, const NodePtr& body) {
  std::map<const Variable*, std::vector<LeadingDimension>> added;
  for (const auto& [variable, axes] : per_copy.variables()) {
    for (std::size_t index = 0; const CopyAxis& copy : per_copy.copies())
      if ((axes >> index++ & 1) && variable->storage == Storage::kShared)
        added[variable].push_back({copy.factor, copy.counter});
  }
  return with_shared_copies(body, added);
}

}  // namespace autotune::rewriter
