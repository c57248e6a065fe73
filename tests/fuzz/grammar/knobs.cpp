// What differs between the builds of one file: types, sizes, macros and helpers that a -D or a template argument
// chooses. The kernel is valid with any set of knobs turned.
#include <algorithm>

#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {
namespace {

constexpr std::size_t kMostSingleKnobs = 4;

// Over half of the static shared memory that a kernel may have, with room for its other arrays.
constexpr int kLargeArrayBytes = 28 * 1024;

}  // namespace

int Grammar::add_knob(const Knob& knob) {
  knobs_.push_back(knob);
  return static_cast<int>(knobs_.size()) - 1;
}

// Lines under #if, of which the tuned configuration takes `tuned`. They matter if the kernel mentions `name`, or with
// no name, the option.
Text Grammar::either(const Text& name, const Text& tuned, const Text& other) {
  const Text option = "OPTION_" + number(static_cast<int>(knobs_.size()));
  Knob knob{.names = {name.empty() ? option : name}};
  const bool is_set_when_tuned = random_.percent(25);
  (is_set_when_tuned ? knob.tuned : knob.other).push_back(option + "=2");
  add_knob(knob);
  const Text form = any({"#ifdef $0\n$1#else\n$2#endif\n", "#ifndef $0\n$2#else\n$1#endif\n",
                         "#if defined($0) && $0 > 1\n$1#else\n$2#endif\n", "#if $0 == 1\n#elif $0\n$1#else\n$2#endif\n",
                         "#ifndef $0\n#define $0 0\n#endif\n#if $0 > 1\n$1#else\n$2#endif\n"});
  return fill(form, {option, is_set_when_tuned ? tuned : other, is_set_when_tuned ? other : tuned});
}

// A macro that -D sets in the other configuration, and sometimes in the tuned one.
void Grammar::define_default(Knob& knob, const Text& name, const Text& tuned, const Text& other) {
  knob.names.push_back(name);
  knob.other.push_back(name + "=" + other);
  const bool is_set_when_tuned = random_.percent(20);
  if (is_set_when_tuned) knob.tuned.push_back(name + "=" + tuned);
  define(name, "#ifndef $0\n#define $0 " + (is_set_when_tuned ? other : tuned) + "\n#endif");
}

// Expressions are written for reals or for integers, so a rival is of the same class.
Type Grammar::rival_of(const Type& type) {
  if (type.is_real()) return type.contents.bytes == 4 ? Type{"double", {8, true}} : Type{"float", {4, true}};
  const Type rival = random_.pick<Type>({{"unsigned", {4, false}},
                                         {"int", {4, false}},
                                         {"unsigned long long", {8, false}},
                                         {"unsigned short", {2, false}},
                                         {"unsigned char", {1, false}}});
  return rival.name == type.name ? rival_of(type) : rival;
}

Type Grammar::configured_type(const Text& stem, const Type& tuned, const Type& other) {
  const Text suffix = number(static_cast<int>(knobs_.size()));
  const Text name = stem + suffix + "_t";
  const Text form = any({"typedef $1 $0;\n", "using $0 = $1;\n", "#define $0 $1\n"});
  if (random_.percent(60)) {
    definitions_ += either(name, fill(form, {name, tuned.name}), fill(form, {name, other.name}));
  } else {
    Knob knob{.names = {name}};
    define_default(knob, "TYPE_" + suffix, tuned.name, other.name);
    definitions_ += fill(form, {name, "TYPE_" + suffix});
    add_knob(knob);
  }
  return {name, tuned.contents, static_cast<int>(knobs_.size()) - 1, other.contents};
}

// `value` in the tuned setting. One that is no longer than the longest fixed loop stays so, and none falls below 2.
Size Grammar::size(int value) {
  const int limit = value <= kLongestFixedLoop ? kLongestFixedLoop : 2 * value;
  if (value < 2 || !random_.percent(2 * variety_)) return {constant(value), value, value};
  if (has_width_ && 2 * value <= limit && random_.percent(60)) return {"(" + number(value) + " * W)", value, 2 * value};

  const int factor = value % 2 == 0 && value >= 4 && random_.percent(30) ? 2 : 1;
  const int base = value / factor;
  const Text macro = fill(factor == 1 ? "EXTENT_$0" : "HALF_OF_$0", {number(value)});
  if (!defaults_.contains(macro)) {
    const int other = std::clamp(random_.pick({base + 1, 2 * base, 2 * base, base - 1, base / 2}), 2, limit / factor);
    if (other == base) return {constant(value), value, value};
    Knob knob{.names = {"k" + macro}};
    define_default(knob, macro, number(base), number(other));
    add_knob(knob);
    defaults_[macro] = {macro, factor * std::min(base, other), factor * std::max(base, other)};
  }
  Size made = defaults_[macro];
  if (factor > 1 || random_.percent(40)) {
    made.text = define("k" + macro, fill(any({"constexpr int $0 = $1;", "const int $0 = $1;", "enum { $0 = $1 };"}),
                                         {"$0", factor == 1 ? macro : "2 * " + macro}));
  }
  return made;
}

// The usual block is `other` in another configuration, where the host launches that.
void Grammar::configure_block(const Dim3& other) {
  const bool is_square = kernel_.axes == 2 && usual_block_.x == usual_block_.y && other.x == other.y;
  Knob knob{.names = {"kThreads"}};
  for (int axis = 0; axis < kernel_.axes; ++axis) {
    block_macros_.push_back(is_square ? "TILE" : Text("BLOCK_") + "XYZ"[axis]);
    if (axis == 0 || !is_square)
      define_default(knob, block_macros_.back(), std::to_string(usual_block_[axis]), std::to_string(other[axis]));
  }
  other_block_ = other;
  block_knob_ = add_knob(knob);
}

Size Grammar::block_extent(int axis) {
  const int value = static_cast<int>(usual_block_[axis]);
  if (axis >= std::ssize(block_macros_)) return {constant(value), value, value};
  const int other = static_cast<int>(other_block_[axis]);
  return {block_macros_[axis], std::min(value, other), std::max(value, other)};
}

Text Grammar::block_volume() {
  if (block_macros_.empty()) return constant(static_cast<int>(usual_block_.volume()));
  const Text product = joined(block_macros_, " * ");
  return random_.percent(50) ? "(" + product + ")" : define("kThreads", "constexpr int $0 = " + product + ";");
}

// For an array with an element for each thread. In another configuration, a second copy of it may not fit.
Text Grammar::capacity(const Type& type) {
  if (names_.contains("CAPACITY") || !random_.percent(2 * variety_)) return block_volume();
  const int bytes = std::max(type.contents.bytes, type.knob == kNoKnob ? 0 : type.other.bytes);
  const Text name = define("CAPACITY", "#ifndef $0\n#define $0 " + block_volume() + "\n#endif");
  add_knob({.other = {name + "=" + number(kLargeArrayBytes / bytes)}, .names = {name}});
  if (block_knob_ != kNoKnob) knobs_[block_knob_].names.push_back(name);
  return name;
}

// A function with two bodies, as a call names it. The signature has $0 for the name.
Text Grammar::rival_function(const Text& stem, const Text& signature, const Text& tuned, const Text& other) {
  Text name = stem + "_" + number(++rivals_);
  const auto function = [&](const Text& own_name, const Text& body) {
    return fill(signature, {own_name}) + " {\n" + body + "}\n";
  };
  if (!has_width_ || random_.percent(25)) {
    definitions_ += random_.percent(70) ? either(name, function(name, tuned), function(name, other))
                                        : function(name, either(name, tuned, other));
    return name;
  }
  const Text form = signature.starts_with("template") || random_.percent(60)
                        ? any({"template <int N>\nstruct $0 {\n$2};\ntemplate <>\nstruct $0<1> {\n$1};\n",
                               "template <int N>\nstruct $0 {\n$1};\ntemplate <>\nstruct $0<2> {\n$2};\n"})
                        : "";
  if (form.empty()) {
    Text special = function(name + "<2>", other);
    special.erase(0, Text("static ").size());
    definitions_ += "template <int N>\n" + function(name, tuned) + "template <>\n" + special;
    return name + "<W>";
  }
  definitions_ += fill(form, {name, function("apply", tuned), function("apply", other)});
  return name + "<W>::apply";
}

// An integer that tells threads apart, or only blocks.
Text Grammar::built_in_position(bool is_uniform) {
  return fill(is_uniform ? "blockIdx.$0" : any({"threadIdx.$0", "threadIdx.$0", "blockIdx.$0"}),
              {Text(1, "xyz"[random_.below(kernel_.axes)])});
}

// A macro with two bodies. In the other one, $0 is a position, which may be a variable of the scope.
Text Grammar::rival_macro(const Scope& scope, const Text& stem, const Text& tuned, const Text& other, bool is_uniform) {
  const Text name = stem + "_" + number(++rivals_);
  const bool is_named = !is_uniform && !scope.positions.empty() && random_.percent(60);
  const Text body = fill(other, {is_named ? random_.pick(scope.positions).text : built_in_position(is_uniform)});
  macro_bodies_[name] = tuned + " " + body;
  definitions_ += either(name, fill("#define $0 $1\n", {name, tuned}), fill("#define $0 $1\n", {name, body}));
  return name;
}

// An int that is 0 in the tuned setting, and in another is 0, 1 or 2 by the thread's position.
Text Grammar::zero(const Scope& scope) {
  const Text other = "((int)(" + built_in_position(false) + " % 3))";
  switch (random_.below(has_width_ ? 8 : 5)) {
    case 0:
    case 1: return rival_macro(scope, "SHIFT", "0", "((int)($0 % 3))", false);
    case 2: {
      const Text name = "kShifts_" + number(++rivals_);
      definitions_ += either(name, "constexpr int " + name + " = 0;\n", "constexpr int " + name + " = 1;\n");
      return fill(any({"($0 * $1)", "($0 ? $1 : 0)"}), {has_width_ && random_.percent(50) ? "(W - 1)" : name, other});
    }
    default:
      return rival_function("shift", "static __device__ int $0()", "return 0;\n", "return " + other + ";\n") + "()";
  }
}

// A bound that is `bound` in the tuned setting, and no larger in another.
Text Grammar::rival_bound(const Scope& scope, const Text& bound, bool is_uniform) {
  if (random_.percent(has_width_ ? 30 : 70))
    return rival_macro(scope, "BOUND", bound, "(" + bound + " / (int)(1 + $0 % 3))", is_uniform);
  return rival_function("bound", "static __device__ int $0(int most)", "return most;\n",
                        "return most / (1 + " + built_in_position(is_uniform) + " % 3);\n") +
         "(" + bound + ")";
}

// A value from a helper that, in another setting, reads the thread's position or the element after its argument.
Text Grammar::rival_value(const Scope& scope, bool is_real) {
  const Place& place = random_.recent(scope.memory);
  const Extent last = place.is_contiguous ? place.extents.back() : fixed(1);
  if ((last.kind == Extent::kFixed && last.size < 2) || last.kind == Extent::kBlock || random_.percent(40)) {
    const Text type = is_real ? "float" : "unsigned";
    return fill("$0($1)", {rival_function("dither", fill("static __device__ $0 $1($0 plain)", {type, "$0"}),
                                          "return plain;\n", "return plain + " + built_in_position(false) + ";\n"),
                           value(scope, is_real, 0)});
  }
  const Text helper = rival_function("fetch", "template <class E>\nstatic __device__ E $0(const E& first)",
                                     "return first;\n", "return first / 2 + (&first)[1] / 2;\n");
  return read(scope, {helper + "(" + first_of_row(scope, place) + ")", place.type}, is_real);
}

// Statements that only one configuration has.
Text Grammar::conditional_block(const Scope& scope) {
  const Text code = "{\n" + block(scope, 0, random_.pick({kUpdate, kStore})) + "}\n";
  return random_.percent(70) ? either("", "", code) : either("", code, "");
}

Setting Grammar::setting(int configuration, const std::set<int>& turned) const {
  const auto contents = [&](const Type& type) { return turned.contains(type.knob) ? type.other : type.contents; };
  Setting made{.configuration = configuration,
               .is_other_instance = turned.contains(kInstanceKnob),
               .usual_block = turned.contains(block_knob_) ? other_block_ : usual_block_,
               .shared_bytes_per_thread = dynamic_numbers_ * contents(dynamic_type_).bytes};
  made.runner = runners_[made.is_other_instance];
  for (int index = 0; index < std::ssize(knobs_); ++index)
    for (const Text& each : turned.contains(index) ? knobs_[index].other : knobs_[index].tuned)
      made.defines.push_back(each);
  for (auto [type, buffer] : buffers_) {
    buffer.contents = contents(type);
    made.buffers.push_back(buffer);
  }
  return made;
}

// A guard against one knob would hide the lack of a guard against another, so most configurations turn only one.
std::vector<Setting> Grammar::settings(const Text& code) {
  std::vector<int> used;
  for (int index = 0; index < std::ssize(knobs_); ++index)
    if (std::ranges::any_of(knobs_[index].names, [&](const Text& name) { return mentions(code, name); }))
      used.insert(used.begin() + random_.below(used.size() + 1), index);

  std::vector<std::set<int>> configurations(1);
  for (std::size_t index = 0; index < std::min(used.size(), kMostSingleKnobs); ++index)
    configurations.push_back({used[index]});
  if (used.size() > 1 && random_.percent(25)) configurations.emplace_back(used.begin(), used.end());

  std::vector<Setting> all;
  for (int index = 0; index < std::ssize(configurations); ++index) {
    all.push_back(setting(index, configurations[index]));
    configurations[index].insert(kInstanceKnob);
    if (is_template_) all.push_back(setting(index, configurations[index]));
  }
  return all;
}

}  // namespace autotune::fuzz
