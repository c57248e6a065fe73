// Sums of floats that may be reordered. Their terms are small whole numbers, so that any order gives the same bits.
#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {

Text Grammar::whole_number(const Scope& scope) { return "(float)((unsigned)(" + value(scope, false, 1) + ") % 7u)"; }

Grammar::Gathered Grammar::float_sum(const Scope& inner) {
  const Type type = random_.pick<Type>({{"float", {4, true}}, {"float", {4, true}}, {"double", {8, true}}});
  const Text name = fresh("sum_of");
  const std::vector<Text> parts{name, type.name, whole_number(inner), whole_number(inner), inner.counters.back().text};
  switch (random_.below(8)) {
    case 0:
      return {fill("$1 $0 = 3;\n", parts),
              fill(any({"$0 *= $2 > 4 ? 2 : 1;\n", "$0 = ($2 < 2 ? -1.0f : 1.0f) * $0;\n"}), parts),
              {{name, type}}};
    case 1:
      return {fill("$1 $0[3] = {1, 2};\n", parts),
              fill("$0[$4 % 3] += $2;\n", parts),
              {{name + "[0]", type}, {name + "[2]", type}}};
    case 2:
      return {fill("float2 $0 = {4, 0};\n", parts),
              fill("{ $0.x -= $2; $0.y = $0.y + $3; }\n", parts),
              {{name + ".x", {"float", {4, true}}}, {name + ".y", {"float", {4, true}}}}};
    case 3:
      return {fill("$1 $0 = 2;\n", parts),
              fill(any({"$0 = fmax($0, ($1)$2);\n", "$0 = fmin(($1)$2 + 1, $0);\n"}), parts),
              {{name, type}}};
    default:
      return {fill("$1 $0 = 5;\n", parts),
              fill(usually(any({"$0 += $2;\n", "$0 += $2 * $3;\n"}),
                           {"$0 -= $2;\n", "$0 = $2 + $0 - $3;\n", "$0++;\n", "$0 = fma(($1)$2, ($1)$3, $0);\n",
                            // These depend on their order, and must be refused.
                            "$0 = $2 - $0;\n", "if ($0 < 20) $0 += $2;\n", "$0 = $2 + $3;\n"}),
                   parts),
              {{name, type}}};
  }
}

// The terms have many ties.
Grammar::Gathered Grammar::selection(const Scope& inner) {
  const Type type = random_.pick<Type>({{"float", {4, true}}, {"int", {4, false}}});
  const std::vector<Text> parts{fresh("best"),
                                fresh("best_at"),
                                type.name,
                                fresh("rival"),
                                whole_number(inner),
                                any({"<", "<=", ">", ">="}),
                                inner.counters.back().text};
  const Text update =
      usually(any({"if ($3 $5 $0) { $0 = $3; $1 = (int)$6; }", "if ($0 $5 $3) { $1 = (int)$6; $0 = $3; }"}),
              {"$0 = $3 $5 $0 ? $3 : $0;", "if ($6 != 2 && $3 $5 $0) { $0 = $3; $1 = (int)$6; }",
               "if ($3 $5 $0) { $0 = $3; $1 += 1; }", "if ($3 $5 $0) $0 = $3; $1 = (int)$6;"});
  return {fill("$2 $0 = 3;\nint $1 = 40;\n", parts),
          fill("{ const $2 $3 = $4; " + update + " }\n", parts),
          {{parts[0], type}, {parts[1], {"int", {4, false}}}}};
}

// It updates nothing else, since a sum of other floats would not be exact.
Text Grammar::summing_loop(Scope& scope) {
  if (scope.repeats > 4) return "";
  if (scope.is_converged && kernel_.blocks == RandomKernel::Blocks::kUsual && usual_block_.volume() % 32 == 0 &&
      random_.percent(60))
    return random_.percent(65) ? block_tree(scope) : tiled_sum(scope);
  const Text counter = kExactCounter + number(static_cast<int>(scope.counters.size()));
  Scope inner = scope;
  inner.repeats *= kLongestFixedLoop;
  inner.counters.push_back({counter, kLongestLoop + 1});
  inner.parameters[counter] = "int " + counter;
  std::erase_if(inner.memory, [&](const Place& place) { return place.is_writable && !is_odd(); });
  Text before;
  Text body = random_.percent(15) ? "if (" + condition(inner, 0) + ") continue;\n" : "";
  for (int count = random_.pick({1, 1, 2, 3}); count > 0; --count) {
    const Gathered each = random_.percent(25) ? selection(inner) : float_sum(inner);
    before += each.declaration;
    body += (random_.percent(25) ? "if (" + condition(inner, 0) + ") " : "") + each.update;
    for (const Place& result : each.results) {
      scope.values.push_back(result);
      const Text name = result.pattern.substr(0, result.pattern.find_first_of("[."));
      scope.parameters[name] = (name == result.pattern          ? result.type.name
                                : result.pattern.ends_with(']') ? result.type.name + "*"
                                                                : "float2") +
                               " " + name;
    }
  }
  for (const Place& row : scope.memory) {
    if (row.is_writable && !row.extents.empty() && row.extents[0].kind == Extent::kRow && random_.percent(50))
      body += fill("$0 = $1;\n", {fill(row.pattern, {counter}), value(inner, row.type.is_real(), 1)});
  }
  const Text header =
      any({"for (int $0 = 0; $0 < (int)$1; ++$0)", "for (int $0 = 0; $0 < (int)$1; ++$0)",
           "for (int $0 = (int)$1 - 1; $0 >= 0; --$0)", "for (int $0 = (int)($2) % 3; $0 < (int)$1; $0 += 3)"});
  const Text filled = fill(header, {counter, integers_[kLength], thread_[0]});
  const bool has_two_passes = random_.percent(50);
  if (has_two_passes) body = fill("if (in0[$0] > 0) {\n$1}\n", {counter, body});
  return before + loop_mark(counter) + filled + " {\n" + body + "}\n" +
         (has_two_passes ? second_pass(scope, filled, counter) : "");
}

// It mostly loads what the first did.
Text Grammar::second_pass(const Scope& scope, const Text& header, const Text& counter) {
  const Text place = fill(usually("in0[$0]", {"in0[$0 + 1]", "in0[2 * $0]"}), {counter});
  const Text name = fresh("again");
  const Text result = fill("float $0 = 0;\n$1$2 $0 += $3 > 0 ? 2 : 1;\n", {name, loop_mark(counter), header, place});
  for (const Place& output : scope.memory)
    if (output.is_writable) return result + fill("$0 = $1;\n", {element(scope, output), name});
  return "";
}

Text Grammar::block_tree(Scope& scope) {
  const Text counter = kTreeCounter + number(static_cast<int>(scope.counters.size()));
  const std::vector<Text> parts{fresh("leaves"),
                                counter,
                                "(int)(" + thread_number_ + ")",
                                "(int)(" + thread_count_ + ")",
                                whole_number(scope),
                                fresh("root"),
                                loop_mark(counter)};
  const Text round = usually(any({"for (int $1 = $3 / 2; $1 > 0; $1 /= 2) {\nif ($2 < $1) $0[$2] += $0[$2 + $1];\n",
                                  "for (int $1 = 1; $1 < $3; $1 *= 2) {\nif ($2 % (2 * $1) == 0 && $2 + $1 < $3) "
                                  "$0[$2] = fmaxf($0[$2 + $1], $0[$2]);\n"}),
                             {"for (int $1 = $3 / 2; $1 > 1; $1 /= 2) {\nif ($2 < $1) $0[$2] += $0[$2 + $1];\n",
                              "for (int $1 = $3 / 4; $1 > 0; $1 /= 2) {\nif ($2 < $1) $0[$2] += $0[$2 + $1];\n"});
  scope.values.push_back({parts[5], {"float", {4, true}}});
  scope.parameters[parts[5]] = "float " + parts[5];
  return fill("__shared__ float $0[256];\n$0[$2] = $4;\n__syncthreads();\n$6" + round +
                  "__syncthreads();\n}\nconst float $5 = $0[" + usually("0", {"1"}) + "];\n__syncthreads();\n",
              parts);
}

Text Grammar::tiled_sum(Scope& scope) {
  const Text counter = kExactCounter + number(static_cast<int>(scope.counters.size()));
  Scope inner = scope;
  inner.counters.push_back({counter, kLongestLoop + 1});
  inner.parameters[counter] = "int " + counter;
  std::erase_if(inner.memory, [](const Place& place) { return place.is_writable; });
  const std::vector<Text> parts{fresh("terms"),
                                counter,
                                "(int)(" + thread_number_ + ")",
                                "(int)(" + thread_count_ + ")",
                                whole_number(inner),
                                fresh("tiled"),
                                loop_mark(counter),
                                integers_[kLength],
                                condition(inner, 0)};
  const Text filling =
      usually(any({"$0[$2] = $4;", "if ($8) $0[$2] = $4; else $0[$2] = 1;"}), {"if ($1 == 0 || $8) $0[$2] = $4;"});
  scope.values.push_back({parts[5], {"float", {4, true}}});
  scope.parameters[parts[5]] = "float " + parts[5];
  return fill("__shared__ float $0[256];\nfloat $5 = 1;\n$6for (int $1 = 0; $1 < (int)$7; ++$1) {\n" + filling +
                  "\n__syncthreads();\n$5 += $0[($2 + $1) % $3] * 2;\n__syncthreads();\n}\n",
              parts);
}

Text Grammar::float_atomics(const Scope& scope) {
  Text text;
  for (int count = random_.pick({1, 1, 3}); count > 0; --count) {
    const Text place = random_.percent(50) ? any({"1", "blockIdx.x % 2"})
                                           : subscript(scope, random_.percent(50) ? fixed(8) : Extent{});
    text += fill("atomicAdd(&totals[$0], $1);\n", {place, whole_number(scope)});
  }
  return "{\n" + text + "}\n";
}

}  // namespace autotune::fuzz
