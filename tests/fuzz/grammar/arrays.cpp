// Pointers, local arrays, constant tables, atomics and vectors.
#include <algorithm>

#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {

Text Grammar::first_of_row(const Scope& scope, const Place& place) {
  std::vector<Text> subscripts;
  subscripts.reserve(place.extents.size());
  for (const Extent& extent : place.extents) subscripts.push_back(subscript(scope, extent));
  if (place.extents.back().kind != Extent::kAnywhere) subscripts.back() = "0";
  return fill(place.pattern, subscripts);
}

// A pointer to which the place's last subscript can be applied.
Text Grammar::row_of(const Scope& scope, const Place& place) {
  const Text first = first_of_row(scope, place);
  return first.ends_with("[0]") && random_.percent(60) ? first.substr(0, first.size() - 3) : "&" + first;
}

Text Grammar::alias(Scope& scope) {
  const Place place = random_.recent(scope.memory);
  const Text name = fresh("p");
  const Text type = (place.is_writable ? "" : "const ") + place.type.name;
  const Text written = varies() ? "auto" : type;
  if (!place.is_contiguous || random_.percent(20)) {
    const bool is_reference = random_.percent(50);
    const Text text = fill(is_reference ? "$0& $1 = $2;\n" : "$0* $1 = &$2;\n", {written, name, element(scope, place)});
    scope.memory.push_back({is_reference ? name : "(*" + name + ")", place.type, {}, place.is_writable});
    scope.parameters[name] = type + (is_reference ? "& " : "* ") + name;
    return text;
  }

  const Extent last = place.extents.back();
  const Text start = is_odd() ? fill("$0 ? $1 : $2", {condition(scope), row_of(scope, place), row_of(scope, place)})
                              : row_of(scope, place);
  scope.memory.push_back({fill(usually("$0[$1]", {"(*($0 + ($1)))"}), {name, "$0"}),
                          place.type,
                          {last.kind == Extent::kAnywhere && random_.percent(70) ? Extent{Extent::kRow} : last},
                          place.is_writable,
                          true});
  scope.parameters[name] = type + "* " + name;
  return fill(usually("$3* $1 = $2;\n", {"$3* const $1 = $2;\n", "$0* $1;\n$1 = $2;\n"}), {type, name, start, written});
}

Text Grammar::local_array(Scope& scope) {
  const Type type = any_type();
  const Text name = fresh("local");
  const Size length = size(random_.pick({2, 3, 4, 4, 5, 8}));
  const Text& extent = length.text;
  const bool has_rows = random_.percent(20);
  Place place{name + "[$0]", type, {fixed(length)}, true, true};
  if (has_rows) place = {name + "[$0][$1]", type, {fixed(2), fixed(length)}, true, true};

  Text text = fill("$0 $1$2[$3]", {type.name, name, has_rows ? "[2]" : "", extent});
  if (has_rows || random_.percent(40)) {
    text += fill(has_rows ? any({" = {};\n", " = {{1, 2}, {3}};\n"})
                          : any({" = {0};\n", " = {1, ($2)($1)};\n", ";\nmemset($0, 0, sizeof($0));\n"}),
                 {name, value(scope, type.is_real(), 1), type.name});
  } else {
    Scope inner = scope;
    const Text counter = fresh("c");
    inner.counters.push_back(counter_below(counter, length));
    text += fill(";\n$0for (int $1 = 0; $1 < $2; ++$1) $3[$1] = $4;\n",
                 {loop_mark(counter), counter, extent, name, value(inner, type.is_real(), 1)});
  }
  kernel_.local_arrays.push_back(name);
  scope.memory.push_back(place);
  scope.parameters[name] =
      fill(has_rows ? "$0 (*$1)[$2]" : any({"$0* $1", "$0* $1", "$0 $1[]"}), {type.name, name, extent});
  if (random_.percent(30)) text += detour(scope);
  if (has_rows || random_.percent(50)) return text + assign(scope, {place});

  // A loop whose length is known only at run time, or a stack.
  Scope inner = scope;
  const Text counter = fresh("c");
  inner.counters.push_back(counter_below(counter, length));
  const Text form = any({"$0for (int $1 = 0; $1 < $5 % ($2 + 1); ++$1) $3[$1] += $4;\n",
                         "$0for (int $1 = 0; $1 < $5; ++$1) {\nif ($1 < $2) $3[$1] += $4;\n}\n",
                         "$0for (int $1 = $5 % $2; $1 >= 0; $1--) $3[$1] = $3[($1 + 1) % $2] + $4;\n",
                         "int $1 = 0;\nif ($6) $3[$1++] = 1;\n$3[$1++] -= 1;\n$3[--$1] += $7;\n"});
  return text + fill(form, {loop_mark(counter), counter, extent, name, value(inner, type.is_real(), 1),
                            integers_[kLength], condition(scope), value(scope, type.is_real(), 1)});
}

Text Grammar::table(Scope& scope) {
  const Type type = random_.pick<Type>({{"float", {4, true}}, {"float", {4, true}}, {"short", {2, false}}});
  const Text name = fresh("table");
  const Size length = size(random_.pick({3, 8, 16, 37}));
  Text numbers;
  for (int index = 0; index < length.least; ++index)
    numbers += number(random_.between(-9, 9)) + (type.is_real() ? ".5e-1f, " : ", ");
  kernel_.tables.push_back(name);
  const std::vector<Text> parts{type.name, name, length.text, numbers};
  const Extent extent = fixed(length);
  switch (random_.below(4)) {
    case 0:
      scope.memory.push_back({name + "[$0][$1]", type, {fixed(2), extent}, false, true});
      return fill("__constant__ $0 $1[2][$2] = {{$3}, {1, 2}};\n", parts);
    case 1:
      scope.memory.push_back({name + ".entries[$0]", type, {extent}, false, true});
      return fill("struct Of_$1 { char tag; $0 entries[$2]; };\n__constant__ Of_$1 $1 = {1, {$3}};\n", parts);
    case 2:
      scope.memory.push_back({name + "[$0]", type, {extent}, false, true});
      setup_ += fill("const $0 host_$1[] = {$3};\ncudaMemcpyToSymbol($1, host_$1, sizeof host_$1);\n", parts);
      return fill("__constant__ $0 $1[$2];\n", parts);
    default:
      scope.memory.push_back({name + "[$0]", type, {extent}, false, true});
      return fill("static __constant__ const $0 $1[$2] = {$3};\n", parts);
  }
}

// One operation that commutes, and no use of its result, so the order of threads does not show.
Text Grammar::atomic(const Scope& scope) {
  if (has_float_atomics_ && !is_odd()) return float_atomics(scope);
  if (random_.percent(35)) {
    const Text desired = atomic_ == "atomicAdd" ? "$1 + $2" : atomic_ == "atomicMax" ? "max($2, $1)" : "$1 ^ $2";
    return fill(
        "{ auto* $0 = counts + ($4); const unsigned $2 = $5; unsigned $3 = 0, $1;\n"
        "do { $1 = $3; $3 = atomicCAS($0, $1, " +
            desired + "); } while ($3 != $1); }\n",
        {fresh("place"), fresh("seen"), fresh("operand"), fresh("old"),
         subscript(scope, random_.percent(50) ? fixed(8) : Extent{}), value(scope, false, 1)});
  }
  return fill(any({"$0(&counts[$1], $2);\n", "$0(counts + ($1), $2);\n"}),
              {atomic_, subscript(scope, random_.percent(50) ? fixed(8) : Extent{}), value(scope, false, 1)});
}

// x[4 * i] to x[4 * i + 3], in any order and with gaps.
Text Grammar::run_of_neighbours(Scope& scope) {
  std::vector<Place> sources;
  std::vector<Place> targets;
  for (const Place& place : scope.memory) {
    if (!place.is_contiguous || place.extents.size() != 1) continue;
    if (place.extents[0].kind == Extent::kAnywhere) sources.push_back(place);
    if (place.is_writable && (place.extents[0].kind == Extent::kRow || place.extents[0].size >= 4))
      targets.push_back(place);
  }
  if (sources.empty()) return "";
  const Place source = random_.pick(sources);
  const Text start = scope.point.empty() || is_odd() ? term(scope) : scope.point;
  const Text first = fill(any({"4 * $0", "$0 * $1"}), {start, integers_[kPitch]});
  const std::vector<Place> target =
      targets.empty() || random_.percent(25) ? std::vector<Place>{} : std::vector{random_.pick(targets)};
  const int order = random_.pick({0, 0, 1, 3});
  Text text;
  for (int lane = 0, lanes = random_.pick({2, 4, 4, 4}); lane < lanes; ++lane) {
    const Text offset = number(lane ^ order);
    const Place load{fill(source.pattern, {first + " + " + offset}), source.type};
    if (target.empty()) {
      const Text name = fresh("v");
      text += fill("const $0 $1 = $2;\n", {source.type.name, name, load.pattern});
      scope.values.push_back({name, source.type});
      scope.parameters[name] = source.type.name + " " + name;
    } else {
      text +=
          fill("$0$1 $2 $3;\n", {is_odd() ? "if (" + condition(scope) + ") " : "", fill(target[0].pattern, {offset}),
                                 usually("=", {"+="}), read(scope, load, target[0].type.is_real())});
    }
    if (is_odd()) text += statements(scope, 1);
  }
  return text;
}

Text Grammar::vector_access(Scope& scope) {
  if (vector_lanes_ == 0 || scope.point.empty()) return "";
  const Text name = fresh("quad");
  const auto member = [&] { return Text(1, "xyzw"[random_.below(vector_lanes_)]); };
  const Text form = any({"$0 $1 = vectors_in[$2];\n$1.$4 += $6;\nvectors_out[$3] = $1;\n",
                         "$0 $1 = vectors_out[$3];\nvectors_out[$3].$4 += $6;\nvectors_out[$3].$5 -= $7$1.$4;\n",
                         "const $0 $1 = *(vectors_in + $3);\nvectors_out[$3] = vectors_in[$2];\n",
                         "$0 $1;\n$1 = vectors_out[$3] = vectors_in[$3];\n",
                         "$0 $1 = {};\n$1.x = vectors_in[$3].x;\n$1.y = vectors_in[$3].y;\n"
                         "vectors_out[$3].x = $1.y;\nvectors_out[$3].y = $6;\n"});
  const Text text =
      fill(form, {vector_type_, name, index(scope), scope.point, member(), member(),
                  value(scope, vector_member_.is_real(), 1), vector_member_.is_real() ? "" : "(unsigned)"});
  scope.values.push_back({name + "." + member(), vector_member_});
  scope.parameters[name] = fill("const $0& $1", {vector_type_, name});
  return text;
}

}  // namespace autotune::fuzz
