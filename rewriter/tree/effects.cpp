#include "rewriter/tree/effects.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

class Collector {
 public:
  Effects collect(const NodePtr& node) {
    Effects effects;
    add(node, effects);
    return effects;
  }

 private:
  static void touch(const NodePtr& object, bool reads, bool writes, Effects& effects) {
    const Variable* root = root_variable(object);
    const bool is_private = root && root->storage == Storage::kPrivate;
    if (is_private && reads) effects.reads.insert(root);
    if (is_private && writes) effects.writes.insert(root);
    if (is_private && !root->escaped) return;
    effects.reads_memory |= reads;
    effects.writes_memory |= writes;
  }

  void add_callee(const Node& call, Effects& effects) {
    const Function& callee = *call.callee;
    if (!callees_.contains(&callee)) callees_[&callee] = collect(callee.body);
    const Effects& inside = callees_[&callee];
    effects.reads_memory |= inside.reads_memory && !call.only_computes;
    effects.writes_memory |= inside.writes_memory && !call.only_computes;
    effects.traits |= inside.traits;
    if (callee.is_local_lambda) {
      effects.takes_own_address |= inside.takes_own_address;
      const auto is_outer = [&](const Variable* each) {
        return !inside.declares.contains(each) && !callee.has_parameter(each);
      };
      std::ranges::copy_if(inside.reads, std::inserter(effects.reads, effects.reads.end()), is_outer);
      std::ranges::copy_if(inside.writes, std::inserter(effects.writes, effects.writes.end()), is_outer);
    }
    effects.thread_axes |= inside.thread_axes;
    effects.block_axes |= inside.block_axes;
  }

  void add(const NodePtr& node, Effects& effects) {
    Deadline::step();
    if (node->is(Kind::kUnevaluated)) return;
    const Effects before{.returns = effects.returns, .breaks = effects.breaks, .continues = effects.continues};
    for (const NodePtr& child : node->children) add(child, effects);

    effects.traits |= node->traits;
    if (node->traits & (kAtomic | kWritesArguments | kUnknown | kBarrier | kFence))
      effects.reads_memory = effects.writes_memory = true;
    if (node->callee) add_callee(*node, effects);

    switch (node->kind) {
      case Kind::kLoad: touch((*node)[0], true, false, effects); break;
      case Kind::kAssign: touch((*node)[0], node->text != "=", true, effects); break;
      case Kind::kModify:
      case Kind::kIncrement: touch((*node)[0], true, true, effects); break;
      case Kind::kAddress:
        if (const Variable* root = root_variable((*node)[0]))
          effects.takes_own_address |= root->storage == Storage::kPrivate && !root->is_read_by_address;
        break;
      case Kind::kDeclarator:
        effects.declares.insert(node->variable.get());
        effects.writes.insert(node->variable.get());
        break;
      case Kind::kBuiltin:
        if (node->builtin == Builtin::kThreadIdx) effects.thread_axes |= 1U << node->axis;
        if (node->builtin == Builtin::kBlockIdx) effects.block_axes |= 1U << node->axis;
        break;
      case Kind::kReturn: effects.returns = true; break;
      case Kind::kBreak: effects.breaks = true; break;
      case Kind::kContinue: effects.continues = true; break;
      case Kind::kLambda: effects.returns = before.returns; break;
      case Kind::kFor:
      case Kind::kDo:
      case Kind::kCopies: effects.continues = before.continues; [[fallthrough]];
      case Kind::kSwitch: effects.breaks = before.breaks; break;
      default: break;
    }
  }

  std::map<const Function*, Effects> callees_;
};

}  // namespace

bool overlap(const Variables& one, const Variables& other) {
  return std::ranges::any_of(one, [&](const Variable* each) { return other.contains(each); });
}

const Variable* first_other(const Variables& variables, const Variables& known) {
  const Variable* first = nullptr;
  for (const Variable* each : variables) {
    if (!known.contains(each) &&
        (!first || std::tie(each->line.number, each->name) < std::tie(first->line.number, first->name)))
      first = each;
  }
  return first;
}

bool is_own(const Variable* variable) {
  return variable && variable->storage == Storage::kPrivate && !variable->escaped && !variable->hidden_use;
}

bool writes(const Node& node, const Variable* variable) {
  return node.is_write() && root_variable(node[0]) == variable;
}

int count_writes(const NodePtr& tree, const Variable* variable) {
  return count_nodes(tree, [&](const Node& node) { return writes(node, variable); });
}

bool Effects::is_changed_by(const Effects& other) const {
  return (reads_memory && other.writes_memory) || overlap(reads, other.writes);
}

Effects effects_of(const NodePtr& node) { return Collector().collect(node); }

NodePtr find_trait(const NodePtr& node, unsigned traits) {
  return find_node_or_in_callees(node, [&](const Node& each) { return (each.traits & traits) != 0; });
}

std::string describe_trait(const Node& node) {
  if (node.traits & kBarrier) return "the barrier " + node.text;
  if (node.traits & kOwnBlock) return (node.traits & kAtomic ? "the block's own " : "the collective ") + node.text;
  if (node.traits & kWarpExchange) return "the warp-level operation " + node.text;
  if (node.traits & kFence) return "the fence " + node.text;
  if (node.traits & kVolatile) return "a volatile access";
  if (node.is(Kind::kCall)) return "the call of " + node.text;
  return node.text;
}

}  // namespace autotune::rewriter
