#include "rewriter/analysis/threads/convergence.h"

#include <algorithm>
#include <set>

#include "rewriter/analysis/facts.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

class Uniformity {
 public:
  Uniformity(const std::optional<Dim3>& block, Among among)
      : is_row_of_warps_(among == Among::kWarp && block && block->x % kWarpSize == 0) {
    for (int axis = 0; axis < 3; ++axis)
      if ((block && (*block)[axis] == 1) || (is_row_of_warps_ && axis > 0)) varying_ &= ~Dependence::thread(axis);
  }

  bool holds_for(const Index& index) {
    return std::ranges::all_of(index.terms(), [&](const auto& term) {
      return std::ranges::all_of(term.first, [&](const Atom* atom) { return holds_for(*atom); });
    });
  }

 private:
  bool holds_for(const Atom& atom) {
    if ((atom.dependence.axes & varying_) == 0 || !seen_.insert(&atom).second || numbers_warps(atom)) return true;
    return atom.is_operation() &&
           std::ranges::all_of(atom.operands, [&](const Index& each) { return holds_for(each); });
  }

  // As in `(blockIdx.x * blockDim.x + threadIdx.x) / 32`.
  bool numbers_warps(const Atom& atom) const {
    if (!is_row_of_warps_ || (atom.op != Op::kDivide && atom.op != Op::kShiftRight)) return false;
    const std::int64_t amount = atom.operands[1].constant().value_or(1);
    if (atom.op == Op::kDivide ? amount % kWarpSize != 0 : amount < 5) return false;
    const auto is_along_x = [](const Atom* each, Builtin which) { return each->is(which) && each->second == 0; };
    return std::ranges::all_of(atom.operands[0].terms(), [&](const auto& term) {
      const auto& [factors, coefficient] = term;
      if (factors.size() == 1 && is_along_x(factors[0], Builtin::kThreadIdx)) return coefficient == 1;
      bool counts_warps = coefficient % kWarpSize == 0;
      for (const Atom* factor : factors) {
        if (factor->op != Op::kBuiltin || is_along_x(factor, Builtin::kThreadIdx)) return false;
        counts_warps |= is_along_x(factor, Builtin::kBlockDim);
      }
      return counts_warps && coefficient > 0;
    });
  }

  bool is_row_of_warps_;
  unsigned varying_ = Dependence::kThreads | Dependence::kIrregular;
  std::set<const Atom*> seen_;  // one that fails ends the walk, so all these hold
};

NodePtr divergence_in(const Variant& variant, const NodePtr& statement, Among among,
                      const std::function<bool(const Node&)>& matches) {
  for (const NodePtr& child : statement->children) {
    if (!find_node(child, matches)) continue;
    if (!keeps_together(variant, *statement, among)) return statement;
    if (NodePtr inner = divergence_in(variant, child, among, matches)) return inner;
  }
  return nullptr;
}

}  // namespace

bool goes_one_way(const Variant& variant, const Node& node, Among among) {
  const bool is_logical = node.is(Kind::kBinary);
  const auto& conditions = facts_of(variant).conditions;
  const auto known = conditions.find(is_logical ? node[0].get() : &node);
  if (known == conditions.end() || node.is(Kind::kDo)) return false;
  if (node.is_loop() && (effects_of(node.body()).breaks || effects_of(node.body()).continues)) return false;
  return Uniformity(variant.tuned_block(), among).holds_for(known->second);
}

bool keeps_together(const Variant& variant, const Node& statement, Among among) {
  if (statement.is(Kind::kIf) || statement.is_loop()) return goes_one_way(variant, statement, among);
  return !statement.is(Kind::kSwitch) && !statement.is(Kind::kLambda);
}

NodePtr divergence_before(const Variant& variant, Among among, const std::function<bool(const Node&)>& matches) {
  return divergence_in(variant, variant.body, among, matches);
}

}  // namespace autotune::rewriter
