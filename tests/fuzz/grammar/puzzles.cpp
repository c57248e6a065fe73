// Statements that are legal and rare, and that mislead a rewriter which follows values, names or effects carelessly.
#include <algorithm>

#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {

// Effects inside expressions and headers, escapes, and other ways to declare and to loop.
Text Grammar::tangle(Scope& scope) {
  const Type type = main_type_.is_real() ? main_type_ : Type{"unsigned", {4, false}};
  const Text name = fresh("v");
  const Text other = fresh("u");
  // $0 is the type, $1 the result, $2 a spare name, $3 and $4 values, $5 a condition, $6 an index, $7 a length and $8 a
  // term. $9 marks a loop over $2.
  const Text form = any({
      "$0 $1 = $3;\nif (($1 += $4) > 1 && $5) $1 *= 2;\n",
      "$0 $1 = 0;\n$5 && ($1 += $3, true);\n$5 ? $1 += $4 : $1 -= $3;\n",
      "int $2 = $6;\n$0 $1 = in0[$2++];\n$1 += in0[$2++];\n$1 *= in0[++$2];\n$1 -= in0[$2 += 1];\n",
      "$0 $1 = $3, $2 = $4;\n($5 ? $1 : $2) += 1;\n$1 -= $2;\n",
      "$0 $1 = $3;\n$0* $2 = &$1;\nif ($5) *$2 += $4;\n",
      "$0 $1 = $3;\n$0& $2 = $1;\n$2 += $4;\n",
      "$0 $1 = 1;\nauto $2 = [&]($0 by) { $1 += by; };\n$2($3);\n",
      "$0 $1 = $3;\nint $2_at = $8;\nauto $2 = [&](int by) {\nif ($5) return;\n$2_at += 1;\n$1 += in0[by + "
      "$2_at];\n};\n$2($2_at);\n$2(1);\n",
      "const int $2_at = $8;\nconst auto $2 = [=](int k) { return $2_at * 40 + k; };\n$0 $1 = 0;\nfor (int k = 0; k < "
      "(int)$7; ++k) $1 += in0[$2(k)];\n",
      "int $2_at = $8;\nauto $2 = [=] { return in0[$2_at]; };\nif ($5) ++$2_at;\n$0 $1 = $2() / 2 + in0[$2_at] / 2;\n",
      "$0 $2_pair[2] = {};\nauto $2 = [&](int k) -> $0& { return $2_pair[k % 2]; };\n$2($8) += $3;\n$0 $1 = $2(0) - "
      "$2(1);\n",
      "$0 $1 = folded(in0 + ($6), [](auto a, auto b) { return a < b ? a : b; });\n",
      "$0 $1 = 0;\n$9for (short $2 = 0; $2 < (int)$7; ++$2) $1 += in0[$8 * 40 + $2];\n",
      "$0 $1 = 0;\n$9for (int $2 = 1; $2 < (int)$7; $2 += 3) $1 += in0[$8 * 40 + $2];\n",
      "$0 $1 = 0;\nconst $0 $2_list[] = {($0)($3), 2, ($0)($4)};\nfor ($0 $2 : $2_list) $1 = $1 * 2 + $2;\n",
      "$0 $1 = 0;\nif (const $0 $2 = $3; $2 > 0) $1 = $2; else $1 = $4;\n",
      "$0 $1 = 0;\nif (int $2 = keys[$8] & 1) $1 = $2 + $3;\n",
      "$0 $1 = $3;\nif ($5) goto $2;\n$1 += $4;\n$2:;\n",
      "$0 $1 = 0;\nint $2 = 0;\n$9while ($2++ < (int)$7) $1 += in0[$6 + $2];\n$1 += $2;\n",
      "$0 $1 = 0;\nint $2 = $7;\n$9while ($2-- > 0) $1 += in0[$8 * 40 + $2];\n$1 += $2 + 1;\n",
      "$0 $1 = 0;\nint $2;\n$9for ($2 = 0; $2 < (int)$7; $2++) $1 += in0[$8 * 40 + $2];\n$1 += $2;\n",
      "$0 $1 = 0;\n$9for (int $2 = 0; $2 < (int)$7; ++$2) {\n$1 += in0[$8 * 40 + $2];\nif (keys[$2] == 1) ++$2;\n}\n",
      "$0 $1 = 0;\n$9for (int $2 = 0, end = $7; $2 < end; ++$2) {\n$1 += in0[$8 * 40 + $2];\nend -= keys[$2] == "
      "1;\n}\n",
      "$0 $1 = 0;\n$9for (auto *$2 = in0 + ($6), *end = $2 + $7; $2 != end; ++$2) $1 += *$2;\n",
      "$0 $1 = 0;\n$9for (int $2 = -3; $2 <= (int)$7 - 6; ++$2) $1 += in0[(int)$8 * 40 + $2] * $3;\n",
      "$0 $1 = 0;\n$9for (int $2 = 0; $2 < (int)$7; ++$2) $1 += in0[$8 * 512 + (unsigned char)($2 + 252)];\n",
      "$0 $1 = 0;\nunsigned char $2_low = 248;\n$9for (int $2 = 0; $2 < (int)$7; ++$2, ++$2_low) $1 += in0[$8 * 512 + "
      "$2_low];\n",
      "$0 $1 = 0;\n$9for (unsigned $2 = 0xfffffffcu; $2 != $7 % 8u; ++$2) $1 += in0[$2 + 4u];\n",
      "$0 $1 = 0;\n$9for (int $2 = 0; $2 < $7 * 0.5f; ++$2) $1 += in0[$8 * 40 + $2];\n",
      "$0 $1 = 0;\nint $2_last = 0;\n$9for (int $2 = 0; $2 < (int)$7; ++$2) {\n$1 += in0[$8 * 40 + $2_last];\n$2_last "
      "= $2;\n}\n",
      "$0 $1 = 0;\n$9for (int $2 = 0;; ++$2) {\nif ($2 >= (int)$7) break;\n$1 += __ldg(&in0[$8 * 40 + $2]);\n}\n",
      "$0 $1 = 0;\n$9for (int $2 = 0; $2 < (int)$7; ++$2) $1 += $2 < 3 ? in0[$8 * 40 + $2] : $3;\n",
      "$0 $1 = 0;\n$9for (int $2 = 0; $2 < (int)$7; ++$2) $1 += 840 / (keys[$8 * 40 + $2] + 1) + keys[keys[$2] + "
      "$8];\n",
      "$0 $1 = 0;\n$9FOR($2, (int)$7) $1 += in0[$8 * 40 + $2];\n",
      "int $2 = 1;\nif ($5) $2 = 3;\n$0 $1 = 0;\nfor (int c = 0; c < $2; ++c) $1 += in0[c + $2];\n",
      "int $2 = $8;\n$0 $1 = in0[$2];\n$2 = 2;\n$1 += in0[$2];\n",
      "$0 $1 = 0;\nif ($8 % 4 != 0) $1 = 12 / (unsigned)($8 % 4);\n",
      "const int $2 = keys[$8] + 1;\n$0 $1 = 840 / $2 + $3;\n",
      "auto* $2 = $5 ? in0 + 1 : nullptr;\n$0 $1 = $2 ? $2[$6] : 0;\n",
      "struct { $0 a; int b; $0 c[2]; } $2 = {};\n$2.b = $8;\n$2.c[$2.b % 2] = $3;\n$0 $1 = $2.c[0] + in0[$2.b];\n",
      "#define $2_AT(k) in0[(k) + 1]\n$0 $1 = ($0)$2_AT($8) * $2_AT(2);\n#undef $2_AT\n",
      "$0 $1 = $3;\n#if 0\n$1 = $1 + nothing;\n#elif 1\n$1 += in0[$8];\n#else\n$1 = 0;\n#endif\n",
      "$0 $1 = $3;\nif constexpr (sizeof($0) > 16) $1 = $4; else $1 += in0[$8];\n",
      "$0 $1 = $3;\nif constexpr (sizeof($0) < 16) {\n$1 += in0[$8];\n} else if ($5) $1 = $4;\n",
      "$0 $1 = in0[({ __typeof__($8 + 1) $2 = $8 + 1; $2 < 5 ? $2 * 2 : 5; })];\n",
      "$9PAIR($0, $2, $8);\n$0 $1 = $2_low - $2_high * $3;\n",
      "$0 $1 = 0;\n$9STRIDED($2, 20) $1 += in0[$2];\n",
      "$0 $1 = 1 + ($0)early($8) * 2;\nif (early($8 + 1) > 2) $1 += $3;\n",
      "const Row<decltype(&in0[0])> $2(in0, $8);\n$0 $1 = $2[1] + $2[$8 % 3];\n",
      "Walker $2($8);\n$2.take($8);\n$0 $1 = in0[$2.next()];\nif ($5) $2.take($2.at);\n$1 += $2.total();\n",
      "Walker $2($8);\n$0 $1 = $3;\nfor (int k = 0; k < (int)$7; ++k) $1 += in0[$2.next()];\n$1 += $2.total();\n",
      "const Walker $2($8);\nconst unsigned $2_sum = $2.total();\n$0 $1 = in0[$2_sum % 7] + $3;\n",
  });
  if (mentions(form, "Walker")) {
    define(
        "Walker",
        "struct $0 {\nint at;\nunsigned sum;\n__device__ $0(int from) : at(from), sum(1) {}\n"
        "__device__ int next() { return at++ + threadIdx.x % 3; }\n"
        "__device__ unsigned total() const { return this->sum % 16 + threadIdx.x % 2; }\n"
        "__device__ void take(int by) {\nif (by % 3 == 0) return;\nconst int step = next();\nsum += by * step;\n}\n};");
  }
  if (mentions(form, "$9PAIR"))
    define("PAIR", "#define $0(T, name, at) T name##_low = in0[at]; T name##_high = in0[(at) + 1]");
  if (mentions(form, "$9STRIDED"))
    define("STRIDED", "#define $0(k, count) for (int k = threadIdx.x; k < (count); k += blockDim.x)");
  if (mentions(form, "early")) {
    define("early",
           "__device__ int $0(int at) {\nif (at % 3 == 0) return threadIdx.x % 4;\nconst int twice = at * 2;\n"
           "if (twice > 6) {\nreturn twice % 5;\n}\nreturn 1;\n}");
  }
  if (mentions(form, "Row")) {
    define("Row",
           "template <class P>\nstruct Start {\nP data;\n__device__ Start(P from) : data(from) {}\n};\n"
           "template <class P>\nstruct $0 : Start<P> {\nint first;\n"
           "__device__ $0(P from, int row) : Start<P>(from), first(row * 2) {}\n"
           "__device__ auto operator[](int at) const { return this->data[first + at]; }\n};");
  }
  if (mentions(form, "folded"))
    define("folded",
           "template <class E, class Op>\n__device__ auto $0(E* from, Op op) { return op(from[0], from[1]); }");
  if (mentions(form, "$9FOR")) define("FOR", "#define $0(k, count) for (int k = 0; k < (count); ++k)");
  const Text length = scope.repeats > 8 ? "3" : integers_[kLength];
  const Text across = scope.positions.empty() || is_odd() ? thread_[0] : random_.pick(scope.positions).text;
  const Text text =
      fill(form, {type.name, name, other, value(scope, type.is_real(), 1), value(scope, type.is_real(), 1),
                  "(" + condition(scope) + ")", index(scope), length, across, loop_mark(other)});
  scope.values.push_back({name, type, {}, true});
  scope.parameters[name] = type.name + "& " + name;
  return text;
}

// Sums of products, and the digits of a 64-bit index, with and without a slip that makes them no digits.
Text Grammar::arithmetic(Scope& scope) {
  const Text name = fresh("v");
  const bool is_real = random_.percent(60);
  const Type type = is_real ? Type{"float", {4, true}} : Type{"unsigned", {4, false}};
  Text text;
  if (is_real) {
    const auto factor = [&] { return "(float)(" + value(scope, true, 1) + ")"; };
    text = fill(any({"float $0 = $1 * $2 + $3 * $4;\n", "float $0 = ($1 * $2) - $3 * $4 * $1;\n"}),
                {name, factor(), factor(), factor(), factor()});
  } else {
    text = fill(
        "const long long $0_all = $1, $0_high = $0_all / ($2 * 3LL);\n"
        "const long long $0_middle = ($0_all - $0_high * $2 * $3) / $2;\n"
        "const long long $0_low = $0_all - $0_high * 3 * $2 - $0_middle * $2;\n"
        "unsigned $0 = $0_high + $0_middle * 5ULL + $0_low * 7ULL + ($0_low >> 32);\n",
        {name, fill(usually("(unsigned)($0) * 977u", {"(int)($0) - 9", "($0) * 0x12345678LL"}), {term(scope)}),
         integers_[kStride], usually("3", {"4", "2"})});
  }
  scope.values.push_back({name, type, {}, true});
  scope.parameters[name] = type.name + "& " + name;
  return text;
}

// Other ways to reach the elements of an array.
Text Grammar::detour(Scope& scope) {
  std::vector<Place> arrays = scope.memory;
  std::erase_if(arrays, [](const Place& each) { return !each.is_contiguous || each.extents.back().size < 2; });
  if (arrays.empty()) return "";
  const Place place = random_.recent(arrays);
  const Text name = fresh("v");
  const Type type = place.type.is_real() ? place.type : Type{"unsigned", {4, false}};
  // $0 is the type, $1 the result, $2 a spare name, $3 a row, $4 its length, $5 and $6 elements and $7 a subscript.
  Text form = any({"$0 $1 = 0;\nfor (auto* $2 = $3, *end = $2 + $4; $2 < end; $2++) $1 = $1 / 2 + *$2;\n",
                   "auto* $2 = $3 + $4;\n$0 $1 = $2[-1];\n$1 += *--$2;\n$1 += *($2 - 1);\n",
                   "auto* $2 = $3;\n$0 $1 = &$2[$7] - $2 + ($7)[$2];\n", "$0 $1 = (&$5 == &$6) + sizeof($5);\n",
                   "auto *$2 = &$5, *$2_other = &$6;\nif (keys[$7] > 3) {\nauto* held = $2;\n$2 = $2_other;\n$2_other "
                   "= held;\n}\n$0 $1 = *$2;\n$1 -= *$2_other;\n",
                   "$0 $1 = ((const unsigned char*)&$5)[sizeof($5) - 1];\n", "$0 $1 = keys[$7] > 3 ? $5 : $6;\n",
                   "int $2 = 0;\n$0 $1 = ($3)[$2++];\n$1 += ($3)[$2++] * 2;\n$1 += $2;\n"});
  if (place.is_writable && random_.percent(50)) {
    form = any({"$0 $1 = $5++;\n$1 += --$6;\n", "$0 $1 = $5 = $6;\n", "$0 $1 = ($5 /= 2);\n",
                "auto& $2 = $5;\n$6 = 3;\n$0 $1 = $2;\n$2 = 1;\n",
                "int $2 = 0;\n($3)[$2++] /= 2;\n($3)[$2] = $2 + 1;\n$0 $1 = $2;\n", "$0 $1 = $5;\nexchange($5, $6);\n",
                "$0 $1 = 1;\nfor (auto* $2 = $3 + 1; $2 != $3 + $4; ++$2) $2[-1] = *$2;\n"});
  }
  if (mentions(form, "exchange"))
    define("exchange", "template <class A>\n__device__ void $0(A& a, A& b) {\nconst A held = a;\na = b;\nb = held;\n}");
  const Text text = fill(form, {type.name, name, fresh("u"), row_of(scope, place), place.extents.back().text,
                                element(scope, place), element(scope, place), subscript(scope, place.extents.back())});
  scope.values.push_back({name, type, {}, true});
  scope.parameters[name] = type.name + "& " + name;
  return text;
}

// A declaration that hides a name of the scope, with a value that is safe wherever the hidden one is.
Text Grammar::hide_a_name(Scope& scope) {
  if (!scope.indices.empty() && random_.percent(40)) {
    const Text name = scope.indices.back().text;
    if (name.starts_with("walker")) return "";
    scope.indices.pop_back();
    const Text text = fill("const int $0 = $1 % 2;\n", {name, term(scope)});
    scope.indices.push_back({name, 2});
    scope.parameters[name] = "int " + name;
    return text;
  }
  const Text name = any({"d", "n", "alpha", "keys"});
  if (!scope.parameters.contains(name)) return "";
  if (name == "keys")
    return "const int* const outer_keys = keys;\n{\nconst int* keys = outer_keys + 5;\n" + block(scope, 1, kUpdate) +
           "}\n";
  scope.parameters[name] = "int " + name;
  return fill("const int $0 = $1;\n", {name, any({"2", "5"})});
}

// Gives a function's parameters each other's names, so that writing it out must not confuse them with its arguments.
Text Grammar::with_names_exchanged(const Text& function, const std::vector<Text>& names) {
  if (names.size() < 2 || !random_.percent(50)) return function;
  const int shift = random_.between(1, static_cast<int>(names.size()) - 1);
  Text text;
  for (std::size_t at = 0; at < function.size();) {
    std::size_t end = at;
    while (end < function.size() && is_letter(function[end])) ++end;
    const Text word = function.substr(at, std::max<std::size_t>(end - at, 1));
    const std::size_t found = std::ranges::find(names, word) - names.begin();
    text += found < names.size() ? names[(found + shift) % names.size()] : word;
    at += word.size();
  }
  return text;
}

}  // namespace autotune::fuzz
