// Runs a tree once with Index values in place of numbers. Both sides of a branch run, and their results join in a
// select. A loop's body runs once, for iteration number k. statements.cpp has the control flow,
// expressions.cpp the values, and objects.cpp the variables and memory that are read and written.
//
// The work grows about as the tree does. Where it would not, the analysis gives up detail, never truth: a value becomes
// opaque, a call unknown code, or a series of branches one unknown condition.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

class Interpreter {
 public:
  Interpreter(const Function& kernel, Analysis& result);

  void run(const NodePtr& statement);

 private:
  struct State {
    std::map<const Variable*, Index> values;
    bool has_jumped = false;
  };

  // An object, once its subscripts are evaluated.
  struct Location {
    NodePtr object;
    Index address;
    const Variable* own = nullptr;       // the thread's variable that it is part of
    std::map<int, std::int64_t> copies;  // of that variable, where they are fixed, by the bit of their axis
    bool is_element = false;             // of an array or union, so its value is not tracked apart from the others
    std::vector<std::pair<Index, std::int64_t>> subscripts;
  };

  // An argument for a reference that counts as the object itself.
  struct Reference {
    std::size_t position = 0;
    Location location;
    bool is_lent = false;  // the function may assign it
  };

  // Of the function being run.
  struct Returns {
    int count = 0;
    Index first;
    std::size_t depth = 0;  // of the first one's context
  };

  static bool is_number(const Type& type) { return type.is_integral() || type.is_pointer(); }

  // statements.cpp
  void declare(const Node& declarator);
  void branch(const Node& node, const Index& condition, const std::function<void()>& then,
              const std::function<void()>& otherwise);
  void run_loop(const NodePtr& loop);
  std::map<int, const Variable*> mark_carried(const State& entry, int loop);
  unsigned carried_axes(const Variable& variable, const State& entry,
                        const std::map<int, const Variable*>& marks) const;
  void skip_loop(const NodePtr& repeated);
  Index run_iteration(const Node& loop, int number);
  Index step_between(const Index& before, const Index& after, int loop, int depth);
  std::optional<Index> value_at_iteration(const Index& start, const Index& before, const Index& after,
                                          const Index& counter);
  Index copy_counter(const Node& loop);
  void run_copies(const NodePtr& loop);
  void run_switch(const NodePtr& statement);
  void forget_writes(const NodePtr& statement, const State& entry, int loop = -1);
  Dependence enclosing_loops() const;
  Dependence inputs_of(const Effects& effects) const;
  static Dependence input_from(const Index& value, const Type& type, const Effects& effects);
  const Effects& effects(const NodePtr& statement);
  const std::vector<Control>& recorded_context();

  // expressions.cpp
  Index value(const NodePtr& expression);
  Index builtin(const Node& expression);
  Index binary(const Node& expression);
  Index arithmetic(const std::string& op, const Index& left, const Index& right, const Type& left_type,
                   const Type& right_type);
  Index convert(const Index& operand, const Type& from, const Type& to);
  Index update(const Node& expression);
  Index call(const Node& expression);
  std::size_t inlined_size(const Function& function);
  Index call_users(const Function& callee, const std::vector<Index>& arguments);
  Index skip_call(const Node& expression, const std::vector<Index>& arguments);
  Index result_of(const Function& callee, const std::vector<Index>& arguments, bool is_pointer);
  Index call_library(const Node& expression, const std::vector<Index>& arguments);
  Index unmodelled(const std::vector<Index>& operands, const Type& type);
  Index anything(const Type& type);
  void count(int operations);

  // objects.cpp
  Location locate(const NodePtr& object);
  // Within one variable or buffer.
  static bool may_share_bytes(const Location& one, const Location& other);
  Variables aliased_parameters(const Function& callee, const std::vector<Reference>& references);
  Index load(const Node& expression, const Location& location);
  Index read(const Location& location);
  Index field(const Index& whole, std::int64_t offset, const Type& type);
  Index with_field(const Index& whole, std::int64_t offset, const Type& type, const Index& stored);
  void write(const Location& location, const Index& stored);
  // `space` is kGlobal for a load such as __ldg, which reads even a __constant__ table as global memory.
  void record(const Location& location, bool reads, bool writes, bool is_direct, Space space = Space::kUnknown);
  void record(Access access);

  const Function& kernel_;
  Analysis& result_;
  Atoms& atoms_;
  State state_;
  std::vector<Control> context_;
  std::vector<State> switches_;  // the state at each label of the enclosing switches
  std::vector<Control> shortened_context_;
  Returns returns_;
  Variables aliased_;  // parameters of the calls being run, whose values cannot be followed
  std::map<NodePtr, Effects> effects_;
  std::map<const Node*, NodePtr> repeated_parts_;  // of each loop, all but its initial statement
  std::map<const Function*, std::size_t> inlined_sizes_;
  std::map<const Variable*, unsigned> per_copy_;  // with their bits in a Dependence
  int next_number_ = 0;
  int last_mark_ = -1;  // marks are below every loop's number
  int call_depth_ = 0;
  int trials_ = 0;  // above zero while a loop is run only to see how its variables change
  unsigned enclosing_copies_ = 0;
  std::size_t steps_ = 0;           // expressions evaluated
  std::size_t steps_in_calls_ = 0;  // of those
};

}  // namespace autotune::rewriter
