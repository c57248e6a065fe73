#include "rewriter/normalize/unchanged_parameters.h"

#include <algorithm>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

// The analysis assumes it. The first store to one of them would still show, since all before it would be right.
void mark_unchanged_parameters(const Function& kernel) {
  const Variables written = effects_of(kernel.body).writes;
  std::vector<std::shared_ptr<Variable>> assumed;
  for (const VariablePtr& parameter : kernel.parameters) {
    if (parameter->escaped && !parameter->hidden_use && !written.contains(parameter.get()) &&
        parameter->type->kind == Type::Kind::kRecord)
      assumed.push_back(std::const_pointer_cast<Variable>(parameter));
  }
  if (assumed.empty() || find_trait(kernel.body, kUnknown)) return;
  const auto assume = [&](bool holds) {
    for (const auto& parameter : assumed) parameter->escaped = !(parameter->is_read_by_address = holds);
  };
  assume(true);
  const auto may_change_one = [](const Access& access) {
    return access.writes &&
           (access.space == Space::kUnknown || (access.space == Space::kLocal && access.variable->is_read_by_address));
  };
  const Analysis analysis = analyse(kernel, kernel.body);
  if (std::ranges::any_of(analysis.accesses, may_change_one)) return assume(false);
  for (const Node* call : analysis.calls_without_accesses)
    const_cast<Node*>(call)->only_computes = !call->callee->is_local_lambda && !find_trait(call->callee->body, ~0U);
}

}  // namespace autotune::rewriter
