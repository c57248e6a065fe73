// Blocks, declarations, assignments, branches and calls.
#include <algorithm>

#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {
namespace {

constexpr int kDeepest = 3;

std::vector<Place> writable(std::vector<Place> places) {
  std::erase_if(places, [](const Place& place) { return !place.is_writable; });
  return places;
}

}  // namespace

Text Grammar::statements(Scope& scope, int count) {
  Text text;
  for (; count > 0 && statements_left_ > 0; --count) {
    --statements_left_;
    text += statement(scope, static_cast<Production>(random_.weighted(weights_)));
  }
  return text;
}

Text Grammar::block(Scope scope, int count, Production first) {
  ++scope.depth;
  if (is_odd() && random_.percent(50)) {
    const Text hiding = hide_a_name(scope);
    return fill("{\n$0$1}\n", {hiding, block(scope, count, first)});
  }
  const Scope outer = scope;
  Text text = first == kProductions ? "" : statement(scope, first);
  text += statements(scope, count);
  if (text.empty()) text = statement(scope, kUpdate);
  return text + fold(scope, outer);
}

// What a block declared goes into something that outlives it, so that every value shows in the results.
Text Grammar::fold(const Scope& inner, const Scope& outer) {
  std::vector<Place> own(inner.values.begin() + std::ssize(outer.values), inner.values.end());
  own.insert(own.end(), inner.memory.begin() + std::ssize(outer.memory), inner.memory.end());
  const bool to_value = !writable(outer.values).empty() && (!outer.counters.empty() || outer.depth > 1);
  const std::vector<Place> sinks = writable(to_value || writable(outer.memory).empty() ? outer.values : outer.memory);
  if (own.empty() || sinks.empty()) return "";
  const Place& sink = random_.recent(sinks);
  Text sum;
  for (const Place& each : own) sum += (sum.empty() ? "" : " + ") + read(inner, each, sink.type.is_real());
  return fill("$0 $1 $2;\n", {element(inner, sink), to_value ? "+=" : any({"+=", "="}), sum});
}

Text Grammar::statement(Scope& scope, Production production) {
  const bool may_nest = scope.depth <= kDeepest;
  if (may_nest && (production == kUpdate || production == kStore) && random_.percent(variety_ / 3))
    return conditional_block(scope);
  Text text;
  switch (production) {
    case kIndex: return declare_index(scope);
    case kUpdate: text = assign(scope, scope.values); break;
    case kStore: text = assign(scope, scope.memory); break;
    case kBranch: text = may_nest ? branch(scope) : ""; break;
    case kSweep:
    case kLoop: text = may_nest ? loop(scope) : ""; break;
    case kJump: text = jump(scope); break;
    case kAlias: text = alias(scope); break;
    case kLocalArray: text = may_nest ? local_array(scope) : ""; break;
    case kAtomic: text = atomic(scope); break;
    case kRun: text = run_of_neighbours(scope); break;
    case kVector: text = vector_access(scope); break;
    case kCall: text = may_nest ? call(scope) : ""; break;
    case kExchange: text = may_nest && scope.is_converged ? exchange(scope) : ""; break;
    case kCollective: text = scope.is_converged ? collective(scope) : ""; break;
    case kTileLoop: text = may_nest && cooperates_ && scope.is_converged ? tile_loop(scope) : ""; break;
    case kPool: text = cooperates_ && scope.is_converged ? divided_pool(scope) : ""; break;
    case kPause: text = cooperates_ && scope.is_converged ? pause(scope) : ""; break;
    case kArithmetic: return arithmetic(scope);
    case kGather: text = may_nest ? gathering_loop(scope) : ""; break;
    case kSums: text = may_nest ? summing_loop(scope) : ""; break;
    case kOperands: return operands_first(scope);
    case kTangle: return tangle(scope);
    case kDetour: text = detour(scope); break;
    case kScratch: text = cooperates_ && may_nest ? scratch(scope) : ""; break;
    default: break;
  }
  return text.empty() ? declare_value(scope) : text;
}

// A variable whose type follows that of an element, and so may follow a typedef that its declaration does not name.
Text Grammar::declare_deduced(Scope& scope) {
  const Place place = random_.recent(scope.memory);
  const Text name = fresh("v");
  const Text first = fill(place.type.is_real() ? any({"$0", "$0 * $1", "sqrt(fabs($0))", "$0 / 3"}) : "$0",
                          {element(scope, place), element(scope, place)});
  const bool is_boxed = random_.percent(25);
  const Text type = is_boxed ? "Box<" + place.type.name + ">" : place.type.name;
  scope.values.push_back({is_boxed ? name + ".content" : name, place.type, {}, true});
  scope.parameters[name] = type + "& " + name;
  if (!is_boxed) return fill("auto $0 = $1;\n", {name, first});
  define("Box", "template <class E>\nstruct $0 { E content; };");
  return fill(any({"$0 $1 = {$2};\n", "auto $1 = $0{$2};\n"}), {type, name, first});
}

Text Grammar::declare_value(Scope& scope) {
  if (random_.percent(2 * variety_)) return declare_deduced(scope);
  const Type type = arithmetic_type();
  const bool is_const = random_.percent(20);
  const Text name = fresh("v");
  const Text first = !is_const && random_.percent(30) ? "0" : value(scope, type.is_real());
  Text form =
      is_const ? "const $0 $1 = $2;\n" : usually("$0 $1 = $2;\n", {"$0 $1;\n$1 = $2;\n", "auto $1 = ($0)($2);\n"});
  scope.values.push_back({name, type, {}, !is_const});
  scope.parameters[name] = type.name + (is_const ? " " : "& ") + name;
  if (is_const || !is_odd()) return fill(form, {type.name, name, first});

  const Text second = fresh("v");
  form = fill("$0 $1 = $2, $3 = $4;\n", {type.name, name, first, second, value(scope, type.is_real(), 1)});
  scope.values.push_back({second, type, {}, true});
  scope.parameters[second] = type.name + "& " + second;
  return form;
}

Text Grammar::declare_index(Scope& scope) {
  const Text name = fresh("at");
  const Text type = index_type();
  const int limit = random_.pick({0, 0, 0, 4, 8});
  const Text first = limit > 0 ? fill(any({"$0 % $1", "keys[$0] % $1"}), {term(scope), number(limit)})
                     : !scope.counters.empty() && random_.percent(70)
                         ? walk(scope)
                         : fill(any({"$0 + $1", "$0 * 2", "$0 / ($2 + 1)", "keys[$0]"}),
                                {term(scope), term(scope), integers_[kRadius]});
  Text text = fill(any({"const $0 $1 = $2;\n", "$0 $1 = $2;\n"}), {varies() ? "auto" : type, name, first});
  if (limit == 0 && !text.starts_with("const") && is_odd())
    text += fill(any({"if ($1) $0 += 2;\n", "$0++;\n", "if ($1) $0 = 1;\n"}), {name, condition(scope)});
  scope.indices.push_back({name, limit});
  scope.parameters[name] = type + " " + name;
  return text;
}

Text Grammar::assign(const Scope& scope, const std::vector<Place>& places) {
  const std::vector<Place> targets = writable(places);
  if (targets.empty()) return "";
  const Place& target = random_.recent(targets);
  const bool is_real = target.type.is_real();
  Text form =
      target.extents.empty() ? any({"$0 += $1", "$0 += $1", "$0 = $0 * 3 / 4 + $1"}) : any({"$0 = $1", "$0 += $1"});
  if (!is_real && mentions(form, "3")) form = "$0 = $0 * 3u + $1";
  form = usually(form, {"$0 -= $1", "$0 = $1", "$0++", "--$0", "ADD_TO($0, $1)", "add_to($0, $1)", "$0 = $0 + $1",
                        "$0 *= $1", is_real ? "$0 += 0.1 * $1" : "$0 ^= $1", "$0 += $1, $0 -= 1"});
  if (mentions(form, "ADD_TO")) define("ADD_TO", "#define $0(a, b) do { (a) += (b); } while (0)");
  if (mentions(form, "add_to"))
    define("add_to", "template <class A, class B>\n__device__ void $0(A& a, B b) { a += b; }");
  return fill(form + ";\n", {element(scope, target), value(scope, is_real)});
}

// Elements are read into variables, and then come stores, some under a condition, which load more.
Text Grammar::operands_first(Scope& scope) {
  Text text;
  for (int count = random_.between(1, 3); count > 0; --count) {
    const Place place = random_.pick(scope.memory);
    const Text name = fresh("v");
    text += fill("const $0 $1 = $2;$3\n", {place.type.name, name, element(scope, place), usually("", {"  // read"})});
    scope.values.push_back({name, place.type});
    scope.parameters[name] = place.type.name + " " + name;
  }
  for (int count = random_.between(2, 4); count > 0; --count) {
    if (is_odd()) text += statement(scope, random_.pick({kIndex, kUpdate, kJump, kAlias}));
    const Text store = assign(scope, scope.memory);
    text += store.empty() || random_.percent(50) ? store : braced("if (" + condition(scope, 0) + ")", store);
  }
  return text;
}

Text Grammar::branch(const Scope& scope) {
  Scope inner = scope;
  const bool is_uniform = random_.percent(scope.is_converged ? 40 : 10);
  inner.is_converged &= is_uniform;
  if (!is_uniform && is_odd() && random_.percent(40)) {
    inner.may_break = false;
    return fill("switch ($0 % 3) {\ncase 0: {\n$1}\n$2case 1: {\n$3}\nbreak;\ndefault: break;\n}\n",
                {term(scope), block(inner, 1), any({"break;\n", ""}), block(inner, 1)});
  }
  const Text test = "if (" + (is_uniform ? uniform_condition() : condition(scope)) + ")";

  const Production first = random_.pick({kStore, kUpdate, theme_});
  const Text then = block(inner, random_.below(2), first);
  if (!random_.percent(30)) return braced(test, then);

  return fill("$0 {\n$1} else {\n$2}\n", {test, then, block(inner, 1)});
}

Text Grammar::jump(const Scope& scope) {
  std::vector<Text> jumps;
  if (scope.may_return && !shuffles_) jumps.emplace_back("return");
  // Threads that left such a loop at different times would wait at different barriers.
  if (!scope.loop_has_barriers || scope.is_converged) {
    if (scope.may_break) jumps.insert(jumps.end(), 2, "break");
    if (scope.may_continue) jumps.insert(jumps.end(), 2, "continue");
  }
  if (jumps.empty()) return "";
  const Text word = random_.pick(jumps);
  const bool is_uniform = scope.loop_has_barriers && word != "return";
  return fill("if ($0 && $1) $2;\n", {is_uniform ? uniform_condition() : condition(scope, 0),
                                      is_uniform ? uniform_condition() : condition(scope, 0), word});
}

// Statements of any kind move into a device function, which takes whatever they mention.
Text Grammar::call(Scope& scope) {
  Scope inner = scope;
  const bool has_result = random_.percent(40);
  inner.may_return = !has_result && !scope.is_converged;
  inner.may_break = inner.may_continue = false;
  const Type type = arithmetic_type();
  const Text result = fresh("result");
  Text code;
  if (has_result) {
    inner.values.push_back({result, type, {}, true});
    inner.parameters[result] = type.name + "& " + result;
    code = fill("$0 $1 = 0;\n$2return $1;\n", {type.name, result, block(inner, 1, random_.pick({theme_, kUpdate}))});
  } else {
    code = block(inner, 1, random_.pick({theme_, kStore}));
  }

  Text parameters;
  Text arguments;
  std::vector<Text> names;
  Text expanded = code;
  for (const auto& [macro, text] : macro_bodies_)
    if (mentions(code, macro)) expanded += " " + text;
  for (const auto& [name, declaration] : scope.parameters) {
    if (!mentions(expanded, name)) continue;

    if (!mentions(definitions_, name)) names.push_back(name);
    parameters += (parameters.empty() ? "" : ", ") + declaration;
    arguments += (arguments.empty() ? "" : ", ") + name;
  }
  const Text name = fresh("helper");
  functions_ += with_names_exchanged(
      fill("$0$1 $2 $3($4) {\n$5}\n\n",
           {is_template_ ? kTemplateHeader : "", any({"__device__", "static __device__", "__device__ __forceinline__"}),
            has_result ? type.name : "void", name, parameters, code}),
      names);
  Text text = fill("$0$1($2);\n", {name, is_template_ ? "<T, W>" : "", arguments});
  if (!has_result) return text;
  const Text variable = fresh("v");
  scope.values.push_back({variable, type, {}, true});
  scope.parameters[variable] = type.name + "& " + variable;
  return fill("$0 $1 = $2", {type.name, variable, text});
}

}  // namespace autotune::fuzz
