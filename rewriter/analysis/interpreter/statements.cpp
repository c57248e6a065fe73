#include <utility>

#include "rewriter/analysis/interpreter/interpreter.h"
#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

// Such an address is the same in all threads, and what lies there is not.
bool may_lead_to_own_memory(const Index& value, const Type& type) {
  if (const Atom* base = value.base(); base && base->op == Op::kAddressOf)
    return base->variable->storage == Storage::kPrivate && !base->variable->is_read_by_address;
  const Type& held = innermost(type);
  if (held.is_arithmetic() || held.is_vector() || !held.members.empty()) return false;
  const Atom* origin = type.is_pointer() ? value.base() : value.atom();
  return !origin || origin->op != Op::kParameter;
}

}  // namespace

Interpreter::Interpreter(const Function& kernel, Analysis& result)
    : kernel_(kernel), result_(result), atoms_(result.atoms) {
  for (std::size_t position = 0; position < kernel.parameters.size(); ++position) {
    const Variable& parameter = *kernel.parameters[position];
    state_.values[&parameter] = atoms_.make({.op = Op::kParameter,
                                             .first = static_cast<std::int64_t>(position),
                                             .bytes = parameter.type->bytes,
                                             .is_signed = parameter.type->is_signed,
                                             .is_pointer = parameter.type->is_pointer(),
                                             .variable = &parameter,
                                             .dependence = {Dependence::kLaunch}});
  }
}

void Interpreter::run(const NodePtr& statement) {
  const Node& node = *statement;
  switch (node.kind) {
    case Kind::kDeclarator: return declare(node);
    case Kind::kExpression: value(node[0]); return;
    case Kind::kIf: {
      const Index condition = value(node[0]);
      if (trials_ == 0) result_.conditions[&node] = condition;
      return branch(node, condition, [&] { run(node[1]); }, [&] { run(node[2]); });
    }
    case Kind::kFor:
    case Kind::kDo: return run_loop(statement);
    case Kind::kCopies: return run_copies(statement);
    case Kind::kSwitch: return run_switch(statement);
    case Kind::kCase: state_ = switches_.back(); return run(node[0]);
    case Kind::kReturn: {
      const Index returned = node.children.empty() ? 0 : value(node[0]);
      if (returns_.count++ == 0) returns_ = {1, returned, context_.size()};
      [[fallthrough]];
    }
    case Kind::kBreak:
    case Kind::kContinue: state_.has_jumped = true; return;
    default:
      for (const NodePtr& child : node.children) run(child);
  }
}

void Interpreter::declare(const Node& declarator) {
  const Variable* variable = declarator.variable.get();
  if (variable->storage != Storage::kPrivate) return;
  if (declarator.value) per_copy_[variable] = Dependence::copies(declarator.axis);
  // The copies of a parameter are declared before they are filled from it.
  if (declarator.value && state_.values.contains(variable)) return;
  state_.values[variable] =
      declarator.initial_value()->is(Kind::kEmpty) ? atoms_.opaque({}) : value(declarator.initial_value());
}

void Interpreter::branch(const Node& node, const Index& condition, const std::function<void()>& then,
                         const std::function<void()>& otherwise) {
  const int number = next_number_++;
  if (trials_ == 0) result_.branches[number] = {&node, condition};
  const Control sides[2] = {{condition, -1, number, false}, {atoms_.negation(condition), -1, number, true}};
  const std::size_t depth = context_.size();
  const auto run_side = [&](const Control& side, const std::function<void()>& body) {
    context_.push_back(side);
    body();
    context_.resize(depth);
  };

  Deadline::step(state_.values.size());
  State before = state_;
  run_side(sides[0], then);
  State after_then = std::exchange(state_, std::move(before));
  run_side(sides[1], otherwise);

  if (after_then.has_jumped != state_.has_jumped) {
    // Only one side goes on, so its condition holds for what follows.
    context_.push_back(sides[after_then.has_jumped]);
    if (state_.has_jumped) state_ = std::move(after_then);
    return;
  }
  for (auto& [variable, joined] : state_.values) {
    const auto other = after_then.values.find(variable);
    if (other != after_then.values.end() && other->second != joined)
      joined = atoms_.apply(Op::kSelect, {condition, other->second, joined});
  }
}

// Each `else if` and each early return adds a condition for all that follows. The outermost and the innermost say
// most about an access, and all loops stay.
const std::vector<Control>& Interpreter::recorded_context() {
  constexpr std::size_t kKeptAtEachEnd = 24;
  if (context_.size() <= 2 * kKeptAtEachEnd) return context_;
  // No two contexts end in the same control.
  if (!shortened_context_.empty() && shortened_context_.back() == context_.back()) return shortened_context_;
  const Control unknown{anything(*bool_type())};
  shortened_context_.clear();
  for (std::size_t position = 0; position < context_.size(); ++position) {
    if (position < kKeptAtEachEnd || position + kKeptAtEachEnd >= context_.size() || context_[position].loop >= 0) {
      shortened_context_.push_back(context_[position]);
    } else if (shortened_context_.back().loop >= 0 || shortened_context_.back().branch >= 0) {
      shortened_context_.push_back(unknown);
    }
  }
  return shortened_context_;
}

const Effects& Interpreter::effects(const NodePtr& statement) {
  const auto [known, is_new] = effects_.try_emplace(statement);
  if (is_new) known->second = effects_of(statement);
  return known->second;
}

Dependence Interpreter::enclosing_loops() const {
  Dependence dependence;
  for (const Control& control : context_)
    if (control.loop >= 0) dependence.loops.insert(control.loop);
  return dependence;
}

// What code with these effects may vary with, apart from the variables that it reads.
Dependence Interpreter::inputs_of(const Effects& effects) const {
  Dependence inputs = enclosing_loops();
  inputs.axes = Dependence::kLaunch | effects.thread_axes | effects.block_axes << 3;
  if (effects.reads_memory) inputs.axes |= Dependence::kData | Dependence::kBlocks;
  if ((effects.traits & ~kBarrier) || (effects.reads_memory && effects.takes_own_address))
    inputs.axes = Dependence::kEverything;
  return inputs;
}

// What they may vary with through one variable's or argument's value.
Dependence Interpreter::input_from(const Index& value, const Type& type, const Effects& effects) {
  Dependence input = value.dependence();
  if (effects.reads_memory && may_lead_to_own_memory(value, type)) input.axes = Dependence::kEverything;
  return input;
}

// Gives each variable that the statement writes an opaque value, which varies with all that the statement reads.
void Interpreter::forget_writes(const NodePtr& statement, const State& entry, int loop) {
  const Effects& effects = this->effects(statement);
  Dependence inputs = inputs_of(effects);
  if (loop >= 0) inputs.loops.insert(loop);
  for (const Variables* mentioned : {&effects.reads, &effects.writes}) {
    for (const Variable* variable : *mentioned) {
      if (variable->escaped || aliased_.contains(variable)) inputs.axes |= Dependence::kEverything;
      if (entry.values.contains(variable)) inputs |= input_from(entry.values.at(variable), *variable->type, effects);
    }
  }
  for (const Variable* variable : effects.writes) {
    if (effects.declares.contains(variable) && !entry.values.contains(variable)) continue;
    Dependence dependence = inputs;
    dependence.axes &= ~Dependence::kCopy;
    dependence.axes |= enclosing_copies_ | (per_copy_.contains(variable) ? per_copy_.at(variable) : 0);
    state_.values[variable] = atoms_.opaque(dependence, variable->type->is_pointer());
  }
}

// Gives the loop's condition.
Index Interpreter::run_iteration(const Node& loop, int number) {
  const bool is_do = loop.is(Kind::kDo);
  const NodePtr& body = loop.body();
  const std::size_t depth = context_.size();
  context_.push_back({.loop = number});
  Index condition = is_do || loop.condition()->is(Kind::kEmpty) ? 1 : value(loop.condition());
  context_[depth].condition = condition;

  Deadline::step(state_.values.size());
  const State entry = state_;
  run(body);
  if (effects(body).continues || state_.has_jumped) forget_writes(body, entry);
  state_.has_jumped = entry.has_jumped;
  if (effects(body).continues) context_.resize(depth + 1);
  const NodePtr& step = loop[is_do ? 1 : 2];
  if (!step->is(Kind::kEmpty)) value(step);
  context_.resize(depth);
  return is_do ? atoms_.opaque({Dependence::kData}) : condition;
}

// Of `after = c ? before + n : before`, it is `c ? n : 0`, if the loop does not change `c`.
Index Interpreter::step_between(const Index& before, const Index& after, int loop, int depth) {
  constexpr int kMostChoices = 3;
  const Atom* choice = after.atom();
  if (!choice || choice->op != Op::kSelect || depth == kMostChoices ||
      choice->operands[0].dependence().loops.contains(loop))
    return after - before;
  const auto side = [&](int index) { return step_between(before, choice->operands[index], loop, depth + 1); };
  return atoms_.apply(Op::kSelect, {choice->operands[0], side(1), side(2)});
}

// Solves `after = before + step`, `after = before * factor` and `after = before / divisor`.
std::optional<Index> Interpreter::value_at_iteration(const Index& start, const Index& before, const Index& after,
                                                     const Index& counter) {
  const int loop = static_cast<int>(counter.atom()->first);
  const Index step = step_between(before, after, loop, 0);
  if (!step.dependence().loops.contains(loop)) return atoms_.bounded(start + step * counter);

  const auto power = [&](std::int64_t factor) { return atoms_.apply(Op::kPower, {factor, counter}); };
  if (const auto term = after.terms().find({before.atom()}); term != after.terms().end() && after.terms().size() == 1)
    return atoms_.bounded(start * power(term->second));
  const Atom* operation = after.atom();
  if (!operation || operation->operands.size() != 2 || !(operation->operands[0] == before)) return std::nullopt;
  const std::optional<std::int64_t> amount = operation->operands[1].constant();
  if (amount && operation->op == Op::kDivide) return atoms_.apply(Op::kDivide, {start, power(*amount)});
  if (amount && operation->op == Op::kShiftRight) return atoms_.apply(Op::kShiftRight, {start, counter * *amount});
  return std::nullopt;
}

// Gives each variable that the loop changes a value that varies only with a mark of its own, which counts as a loop.
// After one iteration the marks show which variables flow into which.
std::map<int, const Variable*> Interpreter::mark_carried(const State& entry, int loop) {
  constexpr std::size_t kMostMarks = 32;
  std::map<int, const Variable*> marks;
  for (const auto& [variable, at_head] : state_.values) {
    if (entry.values.contains(variable) && entry.values.at(variable) != at_head) marks[--last_mark_] = variable;
  }
  if (marks.size() > kMostMarks) return {};
  for (const auto& [mark, variable] : marks) {
    Index& value = state_.values.at(variable);
    Dependence dependence = value.dependence();
    dependence.axes &= Dependence::kCopy;
    dependence.loops.insert({loop, mark});
    value = atoms_.opaque(dependence, variable->type->is_pointer());
  }
  return marks;
}

// What the variable may vary with at the start of any iteration. The state is that after one iteration on marks.
unsigned Interpreter::carried_axes(const Variable& variable, const State& entry,
                                   const std::map<int, const Variable*>& marks) const {
  unsigned axes = 0;
  Variables seen{&variable};
  for (std::vector<const Variable*> pending{&variable}; !pending.empty();) {
    const Variable* next = pending.back();
    pending.pop_back();
    if (next->escaped) return Dependence::kEverything;
    const Dependence after = state_.values.at(next).dependence();
    axes |= entry.values.at(next).dependence().axes | after.axes;
    for (const int mark : after.loops)
      if (marks.contains(mark) && seen.insert(marks.at(mark)).second) pending.push_back(marks.at(mark));
  }
  return axes;
}

void Interpreter::run_loop(const NodePtr& loop) {
  NodePtr& repeated = repeated_parts_[loop.get()];
  if (!repeated) repeated = loop->is(Kind::kFor) ? with_child(loop, 0, std::make_shared<Node>()) : loop;
  if (loop->is(Kind::kFor)) run(loop->start());
  // Each loop runs twice, so a nest would double the work at each level. A trial learns nothing from running the loops
  // inside it, whose results are opaque. But the atoms that it makes seed the model's stand-ins for data, so a kernel
  // of ordinary size keeps them, and with them its figures.
  constexpr std::size_t kOrdinarySteps = 10'000;
  if (trials_ > 0 && steps_ > kOrdinarySteps) return skip_loop(repeated);

  const int number = next_number_++;
  const Index counter = atoms_.make({.op = Op::kIteration, .first = number, .dependence = {.loops = {number}}});
  const State entry = state_;
  forget_writes(repeated, entry, number);

  State head = state_;
  const std::map<int, const Variable*> marks = mark_carried(entry, number);
  const State marked = state_;
  ++trials_;
  run_iteration(*loop, number);
  --trials_;
  for (auto& [variable, at_head] : head.values) {
    if (!entry.values.contains(variable) || entry.values.at(variable) == at_head) continue;
    const std::optional<Index> solved =
        value_at_iteration(entry.values.at(variable), marked.values.at(variable), state_.values.at(variable), counter);
    if (solved) {
      at_head = *solved;
    } else if (!marks.empty()) {
      Dependence narrowed = at_head.dependence();
      narrowed.axes &= carried_axes(*variable, entry, marks) | Dependence::kCopy;
      if (narrowed.axes != at_head.dependence().axes) at_head = atoms_.opaque(narrowed, variable->type->is_pointer());
    }
  }
  state_ = std::move(head);

  const Index condition = run_iteration(*loop, number);
  if (trials_ == 0) {
    result_.loops[number] = {loop, counter.atom(), condition, recorded_context()};
    result_.conditions[loop.get()] = condition;
  }
  state_ = entry;
  forget_writes(repeated, entry);
}

void Interpreter::skip_loop(const NodePtr& repeated) {
  // It may have any number of them, so none is the function's only one.
  if (effects(repeated).returns) returns_.count += 2;
  forget_writes(repeated, State(state_));
}

Index Interpreter::copy_counter(const Node& loop) {
  return state_.values[loop.variable.get()] =
             atoms_.make({.op = Op::kCopy, .first = loop.axis, .dependence = {Dependence::copies(loop.axis)}});
}

// The copies run side by side, as threads do, so the body is interpreted once with the copy as one more axis.
void Interpreter::run_copies(const NodePtr& loop) {
  const int number = next_number_++;
  const Index copy = copy_counter(*loop);
  if (trials_ == 0) result_.loops[number] = {loop, copy.atom(), 1, recorded_context()};

  const std::size_t depth = context_.size();
  const bool had_jumped = state_.has_jumped;
  context_.push_back({.loop = number});
  enclosing_copies_ |= Dependence::copies(loop->axis);
  run(loop->start());
  enclosing_copies_ &= ~Dependence::copies(loop->axis);
  context_.resize(depth);
  state_.has_jumped = had_jumped;
}

void Interpreter::run_switch(const NodePtr& statement) {
  const State entry = state_;
  const Index chosen = value((*statement)[0]);
  forget_writes(statement, entry);
  switches_.push_back(state_);
  const std::size_t depth = context_.size();
  if (trials_ == 0) result_.branches[next_number_] = {statement.get(), chosen};
  context_.push_back({.condition = atoms_.opaque(chosen.dependence()), .branch = next_number_++});
  for (const NodePtr& each : statements_of(statement->body())) {
    // A jump to a label passes the tests before it.
    if (find_node(each, [](const Node& node) { return node.is(Kind::kCase); })) context_.resize(depth + 1);
    run(each);
  }
  context_.resize(depth);
  switches_.pop_back();
  state_ = entry;
  forget_writes(statement, entry);
}

}  // namespace autotune::rewriter
