// Indices, values and conditions. Values are reals or wrap around as unsigned numbers, so none overflows.
#include <algorithm>

#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {

Text Grammar::term(const Scope& scope) {
  if (!scope.counters.empty() && random_.percent(40)) return random_.recent(scope.counters).text;
  if (!scope.indices.empty() && random_.percent(35)) return random_.recent(scope.indices).text;
  if (scope.positions.empty() || is_odd()) {
    const int axis = random_.below(kernel_.axes);
    return fill(any({"$0", "$0", "blockIdx.$1", "gridDim.$1", "blockDim.$1", "$2"}),
                {thread_[axis], Text(1, "xyz"[axis]), integers_[kRadius]});
  }
  return random_.pick(scope.positions).text;
}

// Along a row or down a column, as the operands of a product go.
Text Grammar::walk(const Scope& scope) {
  const Text counter = random_.recent(scope.counters).text;
  const Text across = scope.positions.empty() ? thread_[0] : random_.pick(scope.positions).text;
  const Text own = scope.point.empty() ? across : scope.point;
  const Text form = any({"$1 * $3 + $0", "$1 * $3 + $0", "$0 * $4 + $1", "$0 * $4 + $1", "$2 * $3 + $0", "$0",
                         "$0 + $1", "$0 + $1 * $5", "$0 * $6 + $2"});
  return fill(form,
              {counter, across, own, integers_[kPitch], integers_[kStride], integers_[kLength], integers_[kTotal]});
}

// By arguments that are never zero.
Text Grammar::divided(const Text& dividend) {
  return fill(any({"($0) / $1", "($0) % $2", "($0) % $1 * 3 + ($0) / $1", "($0) % ($2 * $1)", "($0) / (2 * $1)",
                   "((int)($0) - 99) / (int)$2 + 9", "((long long)($0) - 9) % (int)$1 + 9"}),
              {dividend, integers_[kStride], integers_[kPitch]});
}

Text Grammar::index(const Scope& scope) {
  Text plain;
  if (!scope.counters.empty() && random_.percent(75)) {
    plain = walk(scope);
  } else if (!scope.point.empty() && random_.percent(60)) {
    plain = scope.point;
  } else if (scope.positions.size() > 1 && random_.percent(60)) {
    plain = fill(usually("$0 * $1 + $2", {"AT($0, $2, $1)", "($0 + 1) * $1 + $2"}),
                 {random_.pick(scope.positions).text, integers_[kStride], random_.pick(scope.positions).text});
    if (mentions(plain, "AT")) define("AT", "#define $0(r, c, pitch) ((r) * (pitch) + (c))");
  } else {
    plain = term(scope);
  }
  if (random_.percent(scope.counters.empty() ? 10 : 2)) plain = "(" + divided(plain) + ")";
  if (random_.percent(variety_ / 2)) plain = fill("$0 + $1", {plain, zero(scope)});
  if (!is_odd()) return random_.percent(15) ? fill("$0 + $1", {plain, size(random_.between(1, 4)).text}) : plain;
  const Text form = any({"$0 + $1", "2 * ($0)", "($0) / 2", "($0) % ($2 + 1)", "($0) & 15", "($0) ^ 1", "(int)($0) - 2",
                         "(unsigned char)($0 + 250)", "min((int)($0), (int)$2)", "keys[$0]", "$0 + keys[$1]",
                         "100 - (int)($0)", "($1 > 2 ? $0 : 0)", "(unsigned)($0) + 0xfffffffeu + 2u", "(short)($0)",
                         "(size_t)($0)", "(($0) << 1) + 1", "$0 + blockIdx.x"});
  return "(" + fill(form, {plain, term(scope), integers_[kWidth]}) + ")";
}

Text Grammar::subscript(const Scope& scope, const Extent& extent) {
  if (extent.kind == Extent::kAnywhere) return index(scope);
  if (extent.kind == Extent::kRow) {
    if (scope.counters.empty() || random_.percent(25)) return any({"0", "0", "1", "3"});
    return fill(usually("$0", {"($0 + 1)", "($0 / 2)"}), {random_.recent(scope.counters).text});
  }
  std::vector<Text> fitting;
  if (!extent.own.empty()) fitting.push_back(extent.own);
  for (const auto* terms : {&scope.indices, &scope.counters})
    for (const Term& each : *terms)
      if (each.limit > 0 && (each.limit <= extent.size || each.bound == extent.text)) fitting.push_back(each.text);
  if (!fitting.empty() && random_.percent(variety_ / 2))
    return fill("(($0 + $1) % $2)", {random_.recent(fitting), zero(scope), extent.text});
  if (!fitting.empty() && random_.percent(70))
    return fill(any({"$0", "$0", "$0", "($1 - 1 - $0)", "(($0 + 1) % $1)"}), {random_.recent(fitting), extent.text});
  if (!scope.values.empty() && is_odd())
    return fill("($0 % $1)", {read(scope, random_.recent(scope.values), false), extent.text});
  if (random_.percent(15)) return number(random_.below(std::max(extent.size, 1)));
  return fill(any({"($0 % $2)", "(($0 + $1) % $2)", "(($0 * 3 + $1) % $2)", "(keys[$0] % $2)"}),
              {term(scope), term(scope), extent.text});
}

Text Grammar::element(const Scope& scope, const Place& place) {
  std::vector<Text> subscripts;
  subscripts.reserve(place.extents.size());
  for (const Extent& extent : place.extents) subscripts.push_back(subscript(scope, extent));
  Text text = fill(place.pattern, subscripts);
  if (!is_odd() || !random_.percent(30)) return text;
  const bool is_call = text.ends_with(')') && !text.starts_with('(');
  return fill(any({"($0)", "$1($0)", is_call ? "($0)" : "(*&$0)"}), {text, define("SAME", "#define $0(x) (x)")});
}

Text Grammar::read(const Scope& scope, const Place& place, bool is_real) {
  const Text text = element(scope, place);
  if (is_real) return place.type.is_real() ? text : "(float)(" + text + " % 5)";
  if (place.type.is_real()) return "(unsigned)(" + text + " > 0)";
  return place.type.name == "unsigned" ? text : "(unsigned)" + text;
}

Text Grammar::value(const Scope& scope, bool is_real, int depth) {
  if (depth > 0 && random_.percent(variety_ / 2)) return rival_value(scope, is_real);
  if (depth == 0 || random_.percent(25)) {
    if (!scope.values.empty() && random_.percent(25)) return read(scope, random_.recent(scope.values), is_real);
    if (random_.percent(85)) return read(scope, random_.recent(scope.memory), is_real);
    return fill(is_real ? any({"alpha", "0.25f", "(float)($0 % 7)"}) : any({"3u", "(unsigned)$0"}), {term(scope)});
  }
  const Text left = value(scope, is_real, depth - 1);
  const Text right = value(scope, is_real, depth - 1);
  if (!is_odd()) return fill(any({"$0 * $1", "$0 * $1", "($0 + $1)", "($0 - $1)"}), {left, right});
  switch (random_.below(6)) {
    case 0: return fill("($0 ? $1 : $2)", {condition(scope, 0), left, right});
    case 1: return fill("$0($1)", {define("TWICE", "#define $0(x) ((x) + (x))"), left});
    case 2:
      return fill("$0($1, $2)",
                  {is_real ? define("blend", "__device__ float $0(float a, float b) { return a * 0.5f - b; }")
                           : define("mix", "__device__ unsigned $0(unsigned a, unsigned b) { return a * 31 ^ b; }"),
                   left, right});
    case 3:
      define("larger",
             "template <class A, class B>\n__device__ A $0(A a, B b) {\nif (a > b) return a;\nreturn a + a;\n}");
      return fill("larger($0, $1)", {left, right});
    default:
      return fill(is_real
                      ? any({"fmaxf($0, $1)", "fabsf($0)", "(-$0)", "($0 / (2 + fabsf($1)))", "fmaf($0, alpha, $1)"})
                      : any({"($0 ^ $1)", "($0 >> 3)", "($0 / ($1 | 1))", "min($0, $1)"}),
                  {left, right});
  }
}

Text Grammar::uniform_condition() {
  return fill(any({"$0 > 4", "$1 != 2", "alpha > 0", "blockIdx.x % 2 == 0", "blockIdx.x + 1 < gridDim.x", "$1",
                   "blockIdx.y != 1", "keys[blockIdx.x] > 3"}),
              {integers_[kLength], integers_[kRadius]});
}

Text Grammar::condition(const Scope& scope, int depth) {
  if (depth > 0 && random_.percent(25))
    return fill(any({"$0 && $1", "$0 && $1", "($0 || $1)", "!($0 && $1)"}), {condition(scope, 0), condition(scope, 0)});
  if (!scope.bounds.empty() && random_.percent(cooperates_ ? 50 : 15)) return random_.pick(scope.bounds);
  switch (random_.below(4)) {
    case 0: return uniform_condition();
    case 1: return value(scope, true, 0) + " > 0.1f";
    default:
      return fill(any({"$0 % 3 != 1", "$0 > 0", "$0 < $2", "$0 + 1 < $2", "$0 <= $1", "$0 != 2", "($0 & 1)"}),
                  {term(scope), term(scope), integers_[kWidth]});
  }
}

}  // namespace autotune::fuzz
