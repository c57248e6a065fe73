#include "rewriter/analysis/float_flow.h"

#include <algorithm>
#include <map>

namespace autotune::rewriter {
namespace {

// A variable, or the memory that the pointers in a parameter or a global variable lead to.
struct Cell {
  const Variable* variable;
  bool is_pointee = false;

  auto operator<=>(const Cell&) const = default;
};

// What a value may have come from.
struct Origins {
  std::set<Cell> pointees;
  Variables floats;

  // True if that adds something.
  bool add(const Origins& other) {
    const std::size_t before = pointees.size() + floats.size();
    pointees.insert(other.pointees.begin(), other.pointees.end());
    floats.insert(other.floats.begin(), other.floats.end());
    return pointees.size() + floats.size() > before;
  }
};

class Tracer {
 public:
  Tracer(const Function& kernel, NodePtr body) : kernel_(kernel), body_(std::move(body)) {}

  Variables steering() { return trace() ? steering_ : all_that_may_hold_floats(); }

  Variables computed_from(const Variables& variables, const std::set<const Node*>& atomics) {
    for (const Variable* variable : variables) held_[{variable}].floats.insert(&mark_);
    marked_atomics_ = atomics;
    if (!trace()) return all_that_may_hold_floats();
    Variables reached;
    for (const auto& [cell, origins] : held_) {
      const bool is_memory = cell.is_pointee || cell.variable->storage != Storage::kPrivate;
      if (is_memory && is_outside(cell.variable) && origins.floats.contains(&mark_)) reached.insert(cell.variable);
    }
    return reached;
  }

  Variables placed_by(const Node& atomic) {
    placing_atomic_ = &atomic;
    return trace() ? placed_ : Variables{};
  }

 private:
  // False if it gives up.
  bool trace() {
    // A value may need a pass for each assignment on its way.
    constexpr int kMostPasses = 64;
    for (int pass = 0; std::exchange(has_grown_, false); ++pass) {
      if (pass == kMostPasses) return false;
      results_.clear();
      evaluate(body_);
    }
    return true;
  }

  bool is_outside(const Variable* variable) const {
    return variable->storage == Storage::kGlobal || variable->storage == Storage::kConstant ||
           kernel_.has_parameter(variable);
  }

  Variables all_that_may_hold_floats() const {
    Variables all;
    visit_with_callees(body_, [&](const Node& node) {
      const Variable* variable = node.variable.get();
      if (!variable || !is_outside(variable) || variable->type->is_integral()) return;
      if (!variable->type->is_arithmetic() || variable->storage != Storage::kPrivate) all.insert(variable);
    });
    return all;
  }

  std::set<Cell> cells_of(const NodePtr& object) {
    const Node& node = *object;
    // A borrowed reference counts as the object itself.
    if (node.is(Kind::kVariable) || (node.is(Kind::kDereference) && root_variable(object)))
      return {{root_variable(object)}};
    if (node.is(Kind::kSubscript)) steer(evaluate(node[1]));
    if (node.selects_part()) return cells_of(node[0]);
    return evaluate(node.is(Kind::kSubscript) || node.is(Kind::kDereference) ? node[0] : object).pointees;
  }

  // Whether its address is computed from the marked value.
  bool is_placed(const NodePtr& object) {
    const auto is_marked = [&](const NodePtr& value) { return evaluate(value).floats.contains(&mark_); };
    const Node& node = *object;
    if (node.is(Kind::kSubscript) && is_marked(node[1])) return true;
    if (node.selects_part()) return is_placed(node[0]);
    return (node.is(Kind::kSubscript) || node.is(Kind::kDereference)) && is_marked(node[0]);
  }

  void note_store(const NodePtr& object) {
    if (!placing_atomic_ || !is_placed(object)) return;
    for (const Cell& cell : cells_of(object)) {
      if (is_outside(cell.variable) && (cell.is_pointee || cell.variable->storage != Storage::kPrivate))
        placed_.insert(cell.variable);
    }
  }

  Origins load(const NodePtr& object) {
    const Type& type = *object->type;
    Origins value;
    for (const Cell& cell : cells_of(object)) {
      value.add(held_[cell]);
      if (!is_outside(cell.variable) || type.is_integral()) continue;
      if (!type.is_arithmetic()) value.pointees.insert({cell.variable, true});
      if (!type.is_pointer() && (cell.is_pointee || cell.variable->storage != Storage::kPrivate))
        value.floats.insert(cell.variable);
    }
    return value;
  }

  void store(const std::set<Cell>& cells, const Origins& value) {
    for (const Cell& cell : cells) has_grown_ |= held_[cell].add(value);
  }

  void steer(const Origins& value) { steering_.insert(value.floats.begin(), value.floats.end()); }

  Origins address_of(const NodePtr& object) {
    Origins address{.pointees = cells_of(object)};
    if (placing_atomic_ && is_placed(object)) address.floats.insert(&mark_);
    return address;
  }

  Origins call(const Node& node) {
    const Function& callee = *node.callee;
    for (std::size_t index = 0; index < std::min(node.children.size(), callee.parameters.size()); ++index) {
      const Cell parameter{callee.parameters[index].get()};
      store({parameter}, evaluate(node[index]));
      if (node[index]->is(Kind::kModify)) store(cells_of((*node[index])[0]), Origins(held_[parameter]));
    }
    if (!results_.contains(&callee)) {
      const Function* caller = std::exchange(function_, &callee);
      results_[&callee];
      evaluate(callee.body);
      function_ = caller;
    }
    return results_[&callee];
  }

  Origins evaluate(const NodePtr& tree) {
    const Node& node = *tree;
    if (node.callee) return call(node);
    switch (node.kind) {
      case Kind::kUnevaluated:
      case Kind::kVariable: return {};
      case Kind::kAddress: return address_of(node[0]);
      case Kind::kLoad:
      case Kind::kModify:
      case Kind::kIncrement: return load(node[0]);
      default: break;
    }
    Origins value;
    for (std::size_t index = node.is(Kind::kAssign) ? 1 : 0; index < node.children.size(); ++index) {
      const Origins part = evaluate(node[index]);
      const bool moves_pointer = (node.is(Kind::kBinary) || node.is(Kind::kAssign)) && node.type->is_pointer() &&
                                 node[index]->type->is_integral();
      if (moves_pointer || (node.is_loop() && index == 1)) steer(part);
      value.add(part);
    }
    if (node.is(Kind::kAssign)) {
      store(cells_of(node[0]), value);
      note_store(node[0]);
    }
    if (node.is(Kind::kDeclarator)) store({{node.variable.get()}}, value);
    if (node.is(Kind::kReturn)) results_[function_].add(value);
    if (marked_atomics_.contains(&node)) value.floats.insert(&mark_);
    if (node.traits & (kAtomic | kWritesArguments)) store(value.pointees, {.floats = value.floats});
    if (&node == placing_atomic_) return {.floats = {&mark_}};
    return value;
  }

  const Function& kernel_;
  NodePtr body_;
  Variable mark_;  // the origin of the values that computed_from() follows
  std::set<const Node*> marked_atomics_;
  const Node* placing_atomic_ = nullptr;  // its result has the mark, but not what it leaves behind
  Variables placed_;
  const Function* function_ = &kernel_;  // that is being evaluated
  std::map<Cell, Origins> held_;
  std::map<const Function*, Origins> results_;  // of the functions that this pass has entered
  Variables steering_;
  bool has_grown_ = true;
};

}  // namespace

Variables steering_floats(const Function& kernel) { return Tracer(kernel, kernel.body).steering(); }

Variables memory_placed_by(const Function& kernel, const Node& atomic) {
  return Tracer(kernel, kernel.body).placed_by(atomic);
}

Variables memory_computed_from(const Function& kernel, const NodePtr& body, const Variables& variables,
                               const std::set<const Node*>& atomics) {
  return Tracer(kernel, body).computed_from(variables, atomics);
}

}  // namespace autotune::rewriter
