// Loops of every form. Each counter stays below the length of a thread's own row.
#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {
namespace {

constexpr int kMostRepeats = 64;

}  // namespace

// A pointer or an index that the loop advances beside its counter.
Grammar::Bump Grammar::bump(Scope& inner) {
  const Text name = fresh("walker");
  const Place place = random_.pick(inner.memory);
  const Extent::Kind kind = place.is_contiguous && place.extents.size() == 1 ? place.extents[0].kind : Extent::kFixed;
  const Text start = inner.positions.empty() ? thread_[0] : random_.pick(inner.positions).text;
  const bool is_row = kind == Extent::kRow || random_.percent(50);
  const Text first = is_row ? start + " * " + integers_[kPitch] : start;
  const Text step = fill(is_row ? any({"++$0", "$0++", "$0 += 1", "$0 = $0 + 1"}) : any({"$0 += $1", "$0 = $0 + $1"}),
                         {name, integers_[kStride]});
  if (kind != Extent::kRow && kind != Extent::kAnywhere) {
    const Text type = index_type();
    inner.indices.push_back({name});
    inner.memory.push_back({"in0[" + name + "]", main_type_});
    inner.parameters[name] = type + " " + name;
    return {fill("$0 $1 = $2;\n", {type, name, first}), step};
  }

  const Text type = (place.is_writable ? "" : "const ") + place.type.name;
  Bump bump{fill("$0* $1 = &$2;\n", {type, name, fill(place.pattern, {kind == Extent::kRow ? "0" : first})}), step};
  const Place next{"*" + name + "++", place.type};
  if (is_row && place.is_writable && random_.percent(40)) {
    bump = {bump.declaration, "", fill("$0 = $1;\n", {next.pattern, value(inner, place.type.is_real())})};
  } else if (is_row && !inner.values.empty() && inner.values.back().is_writable && place.type.is_real() &&
             inner.values.back().type.is_real() && random_.percent(40)) {
    bump = {bump.declaration, "",
            fill("$0 += $1 * $2;\n", {inner.values.back().pattern, next.pattern, value(inner, true, 0)})};
  } else {
    inner.memory.push_back({fill(any({"(*$0)", "$0[0]", "$0[1]"}), {name}), place.type, {}, place.is_writable});
    inner.parameters[name] = type + "* " + name;
  }
  return bump;
}

// Each iteration stores its own element of the thread's row, or computes it from a neighbour.
Text Grammar::sweep_body(const Scope& inner) {
  Scope reader = inner;
  std::erase_if(reader.memory, [&](const Place& place) { return place.is_writable && !is_odd(); });
  Text text = random_.percent(20) ? "if (" + condition(reader, 0) + ") " : "";
  if (!text.empty() && inner.may_continue && random_.percent(50)) text += "continue;\n";
  for (const Place& row : inner.memory) {
    if (!row.is_writable || row.extents.empty() || row.extents[0].kind != Extent::kRow) continue;
    const Text counter = inner.counters.back().text;
    const Text form =
        random_.percent(30) ? any({"$1 = $0 + $2;\n", "$0 += $1 + $2;\n"}) : any({"$0 = $2;\n", "$0 += $2;\n"});
    text += fill(form, {fill(row.pattern, {counter}), fill(row.pattern, {"(" + counter + " + 1)"}),
                        value(reader, row.type.is_real(), 1)});
    return random_.percent(25) ? text + block(inner, 1) : text;
  }
  return block(inner, 0, kStore);
}

// One update of an integer. Of the operations, the last one depends on the order of its terms.
Text Grammar::gathering(const Scope& inner, const Place& result, int operation) {
  const std::vector<std::vector<Text>> forms{
      {"$0 += $1;", "$0 -= $1;", "$0++;", "$0 = $1 + $0 - 2;"},
      {"$0 ^= $1;", "$0 = $1 ^ $0;"},
      {"$0 |= $1;"},
      {"$0 = $0 & ~$1;"},
      {"$0 = min($0, $1);", "if ($1 < $0) $0 = $1;", "$0 = $0 >= $1 ? $1 : $0;"},
      {"$0 = max($1, $0);", "if ($0 <= $1) { $0 = $1; }", "$0 = $0 > $1 ? $0 : $1;"},
      {"$0 = $1 - $0;", "if ($1 < $0) $0 = $1 + 1;", "$0 += $1 + $0 % 2;", "$0 = $0 > $1 ? $1 : $0 / 2;"}};
  const Text term = fill("($0)((unsigned)($1) % 1000u)", {result.type.name, value(inner, false, 1)});
  const Text test = random_.percent(30) ? "if (" + condition(inner, 0) + ") " : "";
  return test + fill(random_.pick(forms[operation]), {result.pattern, term}) + "\n";
}

// A loop that gathers an integer, and may do more.
Text Grammar::gathering_loop(Scope& scope) {
  constexpr int kOperations = 7;
  if (scope.repeats > 4) return "";
  const Type type = random_.pick<Type>({{"int", {4, false}}, {"unsigned", {4, false}}, {"long long", {8, false}}});
  const Place result{fresh("gathered"), type};
  const Text counter = "j" + number(static_cast<int>(scope.counters.size()));
  Scope inner = scope;
  inner.is_converged = inner.may_return = inner.may_break = inner.loop_has_barriers = false;
  inner.may_continue = true;
  inner.repeats *= kLongestFixedLoop;
  inner.counters.push_back({counter, kLongestLoop + 1});
  inner.parameters[counter] = "int " + counter;
  const int operation = random_.percent(30) ? 0 : random_.below(kOperations);
  Text body = gathering(inner, result, operation);
  if (random_.percent(40)) body += gathering(inner, result, is_odd() ? random_.below(kOperations) : operation);
  if (random_.percent(30)) body += block(inner, 0, random_.pick({kUpdate, kJump, kValue}));
  scope.values.push_back(result);
  scope.parameters[result.pattern] = type.name + " " + result.pattern;
  return fill("$0 $1 = 500;\n$2for (int $3 = 0; $3 < (int)$4; ++$3) {\n$5}\n",
              {type.name, result.pattern, loop_mark(counter), counter, integers_[kLength], body});
}

Text Grammar::loop_body(const Scope& inner) {
  if (inner.is_converged) return block(inner, random_.below(2), kExchange);
  if (theme_ == kSweep) return sweep_body(inner);
  const int more = random_.pick({0, 0, 0, 1, 1, 2});
  if (random_.percent(70)) return block(inner, more, random_.pick({kUpdate, kUpdate, kStore, kIndex, kValue}));

  // A sum that stays in memory, at an address that this loop does not change.
  Scope outside = inner;
  outside.counters.pop_back();
  std::vector<Place> sums;
  for (const Place& place : inner.memory)
    if (place.is_writable) sums.push_back({element(outside, place), place.type, {}, true});
  const Text sum = assign(inner, sums);
  return sum.empty() || more > 0 ? sum + block(inner, more, kUpdate)
                                 : (is_odd() ? "if (" + condition(inner) + ") " : "") + sum;
}

Text Grammar::loop(Scope& scope) {
  if (scope.repeats * 2 > kMostRepeats) return "";
  Text before = theme_ != kSweep && (scope.values.empty() || random_.percent(30)) ? declare_value(scope) : "";
  Scope inner = scope;

  // The bound, and a number that the counter stays below.
  int limit = random_.pick({2, 3, 4, 4, 8, kLongestFixedLoop});
  while (scope.repeats * limit > kMostRepeats) limit /= 2;
  const Size trips = size(limit);
  Text bound = trips.text;
  limit = trips.most;
  inner.is_converged &= cooperates_ && scope.repeats == 1 && random_.percent(50);
  if (inner.is_converged) {
    limit = kLargestRadius + 1;
    bound = fill(usually("($0 + 1)", {"3", "(blockIdx.x % 3 + 1)"}), {integers_[kRadius]});
  } else if (scope.repeats <= 4 && random_.percent(65)) {
    limit = kLongestLoop + 1;
    bound = fill(usually("$0", {"($0 / 2)", "min((int)$1, (int)$0)", "keys[$1]", "keys[0]", "($1 % 5)"}),
                 {integers_[kLength], term(scope)});
  }
  const Text fixed_bound = bound == trips.text ? bound : "";
  if (random_.percent(3 * variety_ / 2)) bound = rival_bound(scope, bound, inner.is_converged);
  inner.repeats *= limit > kLongestFixedLoop ? kLongestFixedLoop : limit;
  inner.loop_has_barriers = inner.is_converged;
  inner.may_break = true;

  std::vector<Bump> bumps;
  while (bumps.size() < 2 && random_.percent(15 + oddness_ / 2)) bumps.push_back(bump(inner));

  // $0 is the counter, $1 its type, $2 the bound and $3 further steps. A `while` loop's step ends its body.
  Text header = usually(any({"for ($1 $0 = 0; $0 < $2; ++$0$3)", "for ($1 $0 = 0; $0 < $2; $0++$3)"}),
                        {"for ($1 $0 = 1; $0 <= $2; $0 += 1$3)", "for ($1 $0 = 0; $0 != $2; ++$0$3)",
                         "for ($1 $0 = 0; $0 < $2; $0 += 2$3)", "for (int $0 = (int)$2 - 1; $0 >= 0; --$0$3)",
                         "for ($1 $0 = 1; $0 < $2; $0 *= 2$3)", "for ($1 $0 = 2; $2 > $0; $0 = $0 + 1$3)",
                         "for ($1 $0 = $2; $0 > 0; --$0$3)", "for (int $0 = $2; $0-- > 0; (void)0$3)",
                         "for (short $0 = 0; $0 + 1 < $2; ++$0$3)", "for (; $0 < $2; ++$0$3)", "while ($0 < $2)",
                         "while ($0 < $2)", "do", "for (int $0 = 1; $0 < (int)$2 - 4; ++$0$3)",
                         "for (unsigned char $0 = 0; $0 < $2; ++$0$3)", "for ($1 $0 = $4 % 3; $0 < $2; ++$0$3)"});
  if (inner.is_converged && mentions(header, "$4")) header = "while ($0 < $2)";
  if (!inner.is_converged && header.starts_with("for ($1 $0 = 0; $0 <") && random_.percent(variety_ / 2))
    header.replace(header.find("= 0"), 3, "= " + zero(scope));
  const bool is_window = !inner.is_converged && scope.repeats <= 8 && random_.percent(10);
  if (is_window) header = "for (int $0 = -(int)$5; $0 <= (int)$5; ++$0$3)";
  const bool has_step = header.starts_with("for");
  const bool outlives = !has_step || header.starts_with("for (;");
  const Text counter = outlives ? fresh("k") : "j" + number(static_cast<int>(scope.counters.size()));
  const Text type = is_window ? "int" : index_type();
  const bool reaches_bound = header.find("<=") != Text::npos || header.find("$0 > 0") != Text::npos;
  inner.counters.push_back(is_window
                               ? Term{fill("($0 + (int)$1)", {counter, integers_[kRadius]}), 2 * kLargestRadius + 1}
                               : Term{counter, limit + reaches_bound, reaches_bound ? "" : fixed_bound});
  inner.parameters[counter] = type + " " + counter;
  inner.may_continue = has_step;

  Text steps;
  Text body = loop_body(inner);
  for (const Bump& each : bumps) {
    before += each.declaration;
    if (!each.statement.empty()) {
      body += each.statement;
    } else if (random_.percent(35)) {
      const Text form = any({"if ($0) $1;\n", "if ($0) {\n$2$1;\n$3}\n", "if ($0) {\n$2} else if ($4) {\n$1;\n$3}\n"});
      body += fill(form, {random_.percent(50) ? uniform_condition() : thread_[0] + " % 3 != 1", each.step,
                          assign(inner, inner.values), assign(inner, inner.values), uniform_condition()});
    } else if (has_step && random_.percent(50)) {
      steps += ", " + each.step;
    } else {
      body += each.step + ";\n";
    }
  }
  if (!has_step) body += fill(any({"++$0;\n", "$0 += 1;\n"}), {counter});
  const std::vector<Text> parts{counter, type, bound, steps, term(scope), integers_[kRadius]};
  if (outlives) {
    before += fill("$1 $0 = 0;\n", parts);
    scope.indices.push_back({counter});
    scope.parameters[counter] = inner.parameters[counter];
  }
  before += usually("", {"#pragma unroll\n", "#pragma unroll 2\n", "// a comment\n"}) + loop_mark(counter);
  if (header == "do") return before + "do {\n" + body + fill("} while (++$0 < $2);\n", parts);
  return before + braced(fill(header, parts), body);
}

}  // namespace autotune::fuzz
