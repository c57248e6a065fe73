// Writes a kernel, production by production. A Scope says what the next statement may use without a race or undefined
// behaviour, and each kernel has its own weights for the productions, so that kernels differ in kind.
#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/fuzz/random_kernel.h"

namespace autotune::fuzz {

using Text = std::string;

// Replaces $0 to $9. Unlike a call's arguments, a braced list is evaluated in order, which keeps a seed's meaning.
Text fill(const Text& pattern, const std::vector<Text>& parts);
Text number(int value);
bool is_letter(char each);
bool mentions(const Text& code, const Text& name);
Text joined(const std::vector<Text>& parts, const Text& separator);

// One difference between the tuned setting and another.
struct Knob {
  std::vector<Text> tuned, other;  // defines
  std::vector<Text> names;         // it matters to code that mentions one of these
};
inline constexpr int kNoKnob = -1;
inline constexpr int kInstanceKnob = -2;

// A constant, with its range over all settings.
struct Size {
  Text text;
  int least = 0, most = 0;
};

struct Type {
  Text name;
  Contents contents;
  int knob = kNoKnob;
  Contents other;  // with the knob turned

  bool is_real() const { return contents.is_real; }
};

// An integer that is not negative.
struct Term {
  Text text;
  int limit = 0;  // that it stays below. 0 if it may be large
  Text bound;     // a constant that it stays below, if any
};

// What a subscript must stay below.
struct Extent {
  enum Kind { kAnywhere, kFixed, kBlock, kRow };
  Kind kind = kAnywhere;
  int size = 0;  // of kFixed, in the setting where it is least
  Text text;     // of kFixed and kBlock
  Text own;      // a position of the thread that is below it, if any
};

// A variable, or elements of an array, that the thread may read.
struct Place {
  Text pattern;  // with a $ for each subscript
  Type type;
  std::vector<Extent> extents;
  bool is_writable = false;
  bool is_contiguous = false;  // along the last subscript
};

struct Scope {
  std::vector<Place> values, memory;
  std::vector<Term> positions, counters, indices;
  Text point;                       // the number of the point of the problem that this thread owns
  std::vector<Text> bounds;         // conditions that the point is inside the problem
  std::map<Text, Text> parameters;  // for each name, how a device function would take it

  int depth = 0;
  int repeats = 1;            // roughly, how often a thread gets here
  bool is_converged = false;  // the whole block does, and may wait at a barrier
  bool may_return = true;
  bool may_break = false;
  bool may_continue = false;
  bool loop_has_barriers = false;
};

class Grammar {
 public:
  explicit Grammar(Random& random) : random_(random) {}

  RandomKernel kernel(std::uint64_t number);

 private:
  enum Production {
    kValue,
    kIndex,
    kUpdate,
    kStore,
    kBranch,
    kLoop,
    kJump,
    kAlias,
    kLocalArray,
    kAtomic,
    kRun,
    kVector,
    kCall,
    kExchange,
    kCollective,
    kTangle,
    kDetour,
    kScratch,
    kTileLoop,
    kPool,
    kSweep,
    kPause,
    kArithmetic,
    kGather,
    kSums,
    kOperands,
    kProductions
  };

  // words.cpp
  bool is_odd() { return random_.percent(oddness_); }
  Text any(std::initializer_list<const char*> forms) { return random_.pick(forms); }
  Text usually(const Text& form, std::initializer_list<const char*> others) { return is_odd() ? any(others) : form; }
  Text fresh(const Text& stem);
  Text define(const Text& name, const Text& definition);
  Text constant(int value);
  Type any_type();
  Type arithmetic_type();
  Text index_type();
  Text braced(const Text& header, const Text& body);
  Text finish(const Text& source);

  // knobs.cpp
  bool varies() { return random_.percent(variety_); }
  int add_knob(const Knob& knob);
  Text either(const Text& name, const Text& tuned, const Text& other);
  void define_default(Knob& knob, const Text& name, const Text& tuned, const Text& other);
  Type rival_of(const Type& type);
  Type configured_type(const Text& stem, const Type& tuned, const Type& other);
  Size size(int value);
  void configure_block(const Dim3& other);
  Size block_extent(int axis);
  Text block_volume();
  Text capacity(const Type& type);
  Text rival_function(const Text& stem, const Text& signature, const Text& tuned, const Text& other);
  Text built_in_position(bool is_uniform);
  Text rival_macro(const Scope& scope, const Text& stem, const Text& tuned, const Text& other, bool is_uniform);
  Text zero(const Scope& scope);
  Text rival_bound(const Scope& scope, const Text& bound, bool is_uniform);
  Text rival_value(const Scope& scope, bool is_real);
  Text conditional_block(const Scope& scope);
  Setting setting(int configuration, const std::set<int>& turned) const;
  std::vector<Setting> settings(const Text& code);

  // expressions.cpp
  Text term(const Scope& scope);
  Text index(const Scope& scope);
  Text walk(const Scope& scope);
  Text divided(const Text& dividend);
  Text subscript(const Scope& scope, const Extent& extent);
  Text element(const Scope& scope, const Place& place);
  Text read(const Scope& scope, const Place& place, bool is_real);
  Text value(const Scope& scope, bool is_real, int depth = 2);
  Text condition(const Scope& scope, int depth = 1);
  Text uniform_condition();

  // statements.cpp
  Text statements(Scope& scope, int count);
  Text block(Scope scope, int count, Production first = kProductions);
  Text fold(const Scope& inner, const Scope& outer);
  Text statement(Scope& scope, Production production);
  Text declare_value(Scope& scope);
  Text declare_deduced(Scope& scope);
  Text declare_index(Scope& scope);
  Text assign(const Scope& scope, const std::vector<Place>& places);
  Text operands_first(Scope& scope);
  Text branch(const Scope& scope);
  Text jump(const Scope& scope);
  Text call(Scope& scope);

  // arrays.cpp
  Text first_of_row(const Scope& scope, const Place& place);
  Text row_of(const Scope& scope, const Place& place);
  Text alias(Scope& scope);
  Text local_array(Scope& scope);
  Text table(Scope& scope);
  Text atomic(const Scope& scope);
  Text run_of_neighbours(Scope& scope);
  Text vector_access(Scope& scope);

  // puzzles.cpp
  Text tangle(Scope& scope);
  Text detour(Scope& scope);
  Text arithmetic(Scope& scope);
  Text hide_a_name(Scope& scope);
  Text with_names_exchanged(const Text& function, const std::vector<Text>& names);

  // loops.cpp
  struct Bump {
    Text declaration, step, statement;
  };
  Text loop(Scope& scope);
  Bump bump(Scope& inner);
  Text loop_body(const Scope& inner);
  Text sweep_body(const Scope& inner);
  Text gathering_loop(Scope& scope);
  Text gathering(const Scope& inner, const Place& result, int operation);

  // sums.cpp
  struct Gathered {
    Text declaration, update;
    std::vector<Place> results;
  };
  Text whole_number(const Scope& scope);
  Gathered float_sum(const Scope& inner);
  Gathered selection(const Scope& inner);
  Text summing_loop(Scope& scope);
  Text second_pass(const Scope& scope, const Text& header, const Text& counter);
  Text block_tree(Scope& scope);
  Text tiled_sum(Scope& scope);
  Text float_atomics(const Scope& scope);

  // shared.cpp
  struct Tile {
    Text declaration, fill;
    Place place;
  };
  Text first_store(const Scope& scope, const Text& element, const Type& type);
  Tile tile(Scope& scope);
  Tile tile_by_axes(Scope& scope, const Text& name, const Type& type);
  Tile tile_by_thread(Scope& scope, const Text& name, const Type& type);
  Tile tile_by_loop(Scope& scope, const Text& name, const Type& type);
  Tile tile_by_helper(Scope& scope, const Text& name);
  Text declare_shared(Scope& scope, const Text& name, const Type& type, const std::vector<Text>& sizes);
  Text exchange(Scope& scope);
  Text exchange_in_method(Scope& scope);
  Text exchange_records(Scope& scope);
  Text second_round(const Scope& scope, const Place& place);
  Text filled_table(Scope& scope);
  Text tile_loop(Scope& scope);
  Text collective(Scope& scope);
  Text block_sum(Scope& scope);
  Text pause(Scope& scope);
  Text scratch(Scope& scope);
  Text wide_read(Scope& scope);
  Text divided_pool(Scope& scope);

  // kernel.cpp
  void choose_style(std::uint64_t number);
  void choose_types();
  Dim3 any_block();
  Text add_pointer(Scope& scope, const Text& name, const Text& pointee, const Type& numbers, const Buffer& buffer,
                   bool is_span = false);
  void add_parameters(Scope& scope);
  Text prologue(Scope& scope);
  Text position(int axis);
  Text nest(Scope scope, std::vector<int> axes);
  Text guarded(const Scope& scope, const std::vector<int>& axes, const std::vector<Text>& bounds);
  Text body(Scope scope);
  Text host_code();

  Random& random_;
  RandomKernel kernel_;

  int oddness_ = 0;  // how often an unusual form is chosen, in percent
  int variety_ = 0;  // the same for a form that differs between settings
  std::vector<int> weights_;
  Production theme_ = kLoop;
  Type main_type_;
  Text index_type_;
  bool is_template_ = false;  // of a type T and an int W, which is 1 in the tuned instantiation and 2 in the other
  bool has_width_ = false;    // W may be mentioned
  Text instance_types_[2];
  bool cooperates_ = false;
  bool shuffles_ = false;
  bool has_float_atomics_ = false;
  int statements_left_ = 0;

  std::vector<Knob> knobs_;
  int rivals_ = 0;
  std::map<Text, Size> defaults_;
  std::map<Text, Text> macro_bodies_;  // of those that may mention variables
  Dim3 usual_block_, other_block_;
  int block_knob_ = kNoKnob;
  std::vector<Text> block_macros_;
  Type dynamic_type_;
  int dynamic_numbers_ = 0;  // in dynamic shared memory, for each thread
  std::vector<std::pair<Type, Buffer>> buffers_;
  Text runners_[2];

  std::set<Text> names_;
  Text definitions_;  // macros, constants and types
  Text functions_;
  std::vector<Text> parameters_, arguments_;
  Text setup_;  // what the host does before a launch

  std::vector<Place> outputs_;  // whose pattern is only a name
  Text integers_[kMostIntegers];
  Text thread_[3], block_size_[3], thread_number_, thread_count_;
  Text atomic_, vector_type_;
  Type vector_member_;
  int vector_lanes_ = 0;
};

// Put before a loop's header, it lists the loop among the kernel's once lines have their numbers.
Text loop_mark(const Text& counter);

Extent fixed(const Size& size, const Text& own = "");
Extent fixed(int size);
Term counter_below(const Text& name, const Size& size);

inline constexpr const char* kTemplateHeader = "template <typename T, int W>\n";

}  // namespace autotune::fuzz
