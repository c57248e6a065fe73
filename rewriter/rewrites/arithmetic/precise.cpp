#include "rewriter/rewrites/arithmetic/precise.h"

#include <fmt/format.h>

#include <map>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/float_flow.h"
#include "rewriter/analysis/loops/reductions.h"
#include "rewriter/analysis/loops/shared_tree.h"
#include "rewriter/analysis/memory/atomics.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/float_parts.h"
#include "rewriter/emit/code/function_changes.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/gathering_functions.h"
#include "rewriter/normalize/numbered_loop.h"
#include "rewriter/reordering.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

// A number is a pair of doubles, of which the second holds what the first has lost. The intrinsics keep the compiler
// from fusing, which would lose that again.
constexpr const char* kAdd = R"(__device__ inline void {}(double* @sum, double @left, double @right) {{
  const double @term = __dmul_rn(left, right), @high = __dadd_rn(sum[0], term), @taken = high - sum[0];
  sum[1] += (sum[0] - (high - taken)) + (term - taken) + ::fma(left, right, -term);
  sum[0] = high;
}})";

constexpr const char* kMultiply = R"(__device__ inline void {}(double* @product, double @factor) {{
  const double @high = __dmul_rn(product[0], factor);
  product[1] = ::fma(product[0], factor, -high) + product[1] * factor;
  product[0] = high;
}})";

// Beside an infinity, what was lost is a NaN.
constexpr const char* kValue = R"(__device__ inline double {}(const double* @number) {{
  return number[1] < 0 || number[1] > 0 ? number[0] + number[1] : number[0];
}})";

constexpr const char* kAtomicAdd = R"(template <class @Number, class @Operand>
__device__ inline void {0}(Number* @element, Operand @operand) {{
  const volatile Number @rounded = Number(operand);
  const Number @term = rounded, @old = ::atomicAdd(element, term), @high = old + term, @taken = high - old;
  const Number @lost = (old - (high - taken)) + (term - taken);
  const unsigned long long @address = reinterpret_cast<unsigned long long>(element);
  if (address - {1}[0] < {1}[1] && (lost < 0 || lost > 0)) ::atomicAdd(reinterpret_cast<Number*>(address + {1}[2]), lost);
}})";

TypePtr double_type() { return plain_number({.kind = Type::Kind::kFloat, .bytes = 8}); }

NodePtr as_argument(const NodePtr& value) { return build::converted(value, value->type); }

class Carrier {
 public:
  explicit Carrier(Variant& variant) : variant_(variant) {}

  // Outer loops come first, and take the sums that inner ones have too.
  void add_loop(const NodePtr& loop) {
    for (const Reduction& reduction : reductions_in(loop->body(), *loop).floats) {
      if (reduction.is_idempotent() || updates_.contains(reduction.updates.begin()->first)) continue;
      const std::int64_t size = std::ssize(floats_in(build::name(reduction.variable)));
      const Sum sum{reduction.variable, reduction.numbers(),
                    build::variable(variant_.local_name(reduction.variable->name + "_precise"),
                                    array_of(array_of(double_type(), 2), size))};
      variables.insert(sum.plain.get());
      sums_[loop.get()].push_back(sum);
      for (const auto& [statement, terms] : reduction.updates)
        updates_[statement] = update(*statement, sum, reduction.operation, terms);
    }
  }

  // The first thread does all the work.
  void add_tree(const NodePtr& loop) {
    const VariablePtr index = build::variable(variant_.local_name("element"), int_type());
    const NodePtr threads = build::constant(static_cast<std::int64_t>(variant_.tuned_block()->volume()));
    Nodes statements;
    for (const auto& [array, operation] : shared_trees(variant_, loop)) {
      const NodePtr first = build::subscript(build::name(array), build::constant(0));
      const NodePtr term = build::load(build::subscript(build::name(array), build::value_of(index)));
      const auto for_the_others = [&](const NodePtr& expression) {
        statements.push_back(build::loop(build::declaration(index, build::constant(1)),
                                         build::binary(build::value_of(index), "<", threads),
                                         build::increment("++", build::name(index)), build::statement(expression)));
      };
      if (Reduction{.operation = operation}.is_idempotent()) {
        for_the_others(build::assign(first, "=", combined_floats(operation, build::load(first), term)));
        continue;
      }
      variables.insert(array.get());
      const VariablePtr pair =
          build::variable(variant_.local_name(array->name + "_precise"), array_of(double_type(), 2));
      statements.push_back(build::declaration(
          pair, build::make({.kind = Kind::kList, .children = {build::load(first)}, .type = pair->type})));
      for_the_others(take(operation, build::name(pair), term));
      statements.push_back(
          build::statement(build::assign(first, "=", call("precise_value", kValue, {build::name(pair)}))));
    }
    const NodePtr is_first = build::binary(flat_thread_index(), "==", build::constant(0));
    updates_[loop.get()] = build::block({barrier(), build::if_else(is_first, build::block(statements)), barrier()});
  }

  NodePtr carried(const NodePtr& body) const {
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (updates_.contains(&was)) return updates_.at(&was);
      if (was.is(Kind::kPragma) && (sums_.contains(was.body().get()) || updates_.contains(was.body().get())))
        return now->body();
      return sums_.contains(&was) ? around(*now, sums_.at(&was)) : now;
    });
  }

  NodePtr call(const char* wish, const char* text, Nodes arguments) const {
    const std::string helper = variant_.helper(
        wish, [&](const std::string& name) { return fmt::format(fmt::runtime(text), name, kCorrectionsVariable); });
    return build::call(helper, std::move(arguments), double_type());
  }

  Variables variables;

 private:
  struct Sum {
    VariablePtr plain;
    Nodes numbers;
    VariablePtr precise;  // a pair for each of the variable's floats

    NodePtr pair_of(const NodePtr& number) const {
      const NodePtr first = floats_in(build::name(plain)).front();
      return build::subscript(build::name(precise), build::binary(build::address(number), "-", build::address(first)));
    }
  };

  NodePtr take(Reduction::Operation operation, const NodePtr& pair, const NodePtr& term) const {
    return operation == Reduction::Operation::kSum ? call("precise_add", kAdd, {pair, term, build::constant(1)})
                                                   : call("precise_multiply", kMultiply, {pair, term});
  }

  // The statement updates neutral values, which gives its terms. The variable is free for that until the loop ends.
  NodePtr update_as_a_whole(const Node& statement, const Sum& sum, Reduction::Operation operation) const {
    Nodes before;
    Nodes after;
    for (const NodePtr& number : sum.numbers) {
      before.push_back(build::statement(build::assign(number, "=", neutral_float(operation, *number->type))));
      after.push_back(build::statement(take(operation, sum.pair_of(number), build::load(number))));
    }
    return build::block({build::sequence(before), build::statement(statement[0]), build::sequence(after)});
  }

  NodePtr update(const Node& statement, const Sum& sum, Reduction::Operation operation,
                 const std::vector<Reduction::Term>& terms) const {
    if (terms.empty()) return update_as_a_whole(statement, sum, operation);
    const NodePtr pair = sum.pair_of(without_parens(statement[0])->target());
    Nodes statements;
    for (const auto& [value, is_subtracted] : terms) {
      if (operation == Reduction::Operation::kProduct) {
        statements.push_back(build::statement(take(operation, pair, as_argument(value))));
        continue;
      }
      // The compiler may fuse a product with the sum, and so not round it.
      Nodes factors{value ? value : build::constant(1), build::constant(1)};
      if (const NodePtr& bare = without_parens(factors[0]); bare->is(Kind::kBinary, "*") && can_take_apart(bare))
        factors = bare->children;
      NodePtr left = as_argument(factors[0]);
      if (is_subtracted)
        left = build::binary(build::make({.kind = Kind::kConstant, .text = "-1.0", .type = double_type()}), "*", left);
      statements.push_back(build::statement(call("precise_add", kAdd, {pair, left, as_argument(factors[1])})));
    }
    return build::body(statements);
  }

  NodePtr around(const Node& loop, const std::vector<Sum>& sums) const {
    Nodes before{loop.start()};
    Nodes after;
    for (const Sum& sum : sums) {
      before.push_back(build::declaration(sum.precise, build::empty_list()));
      for (const NodePtr& number : sum.numbers) {
        before.push_back(build::statement(
            build::assign(build::subscript(sum.pair_of(number), build::constant(0)), "=", build::load(number))));
        after.push_back(
            build::statement(build::assign(number, "=", call("precise_value", kValue, {sum.pair_of(number)}))));
      }
    }
    return build::block({build::sequence(before),
                         build::loop(build::empty(), loop.condition(), loop.step(), loop.body()),
                         build::sequence(after)});
  }

  Variant& variant_;
  std::map<const Node*, std::vector<Sum>> sums_;  // by their loop
  std::map<const Node*, NodePtr> updates_;        // what stands for a statement
};

std::set<const Node*> float_atomics(const Variant& variant) {
  const AtomicUpdates updates(facts_of(variant), variant.body, Numbers::kFloats);
  std::set<const Node*> calls;
  for (const Access& access : facts_of(variant).accesses)
    if (updates.has(access) && without_conversions((*access.call)[0])->type->is_pointer()) calls.insert(access.call);
  return calls;
}

}  // namespace

PreciseSums carry_precisely(Variant& variant, const ReorderedSums& sums) {
  for (const std::string& name : sums.trees) find_loops(variant, name);
  const std::set<NodePtr> loops = loops_without_gatherers(variant, sums.loops, Gatherers::kAll);
  Carrier carrier(variant);
  for (const std::string& name : sums.trees)
    for (const NodePtr& tree : find_loops(variant, name)) carrier.add_tree(tree);
  visit(variant.body, [&](const NodePtr& node) {
    if (loops.contains(node)) carrier.add_loop(node);
  });
  Variables dependent = memory_computed_from(*variant.kernel->function, variant.body, carrier.variables,
                                             sums.has_atomics ? float_atomics(variant) : std::set<const Node*>());
  variant.body = carrier.carried(variant.body);

  // Even those that keep their order, whose noise would else be the twin's own error.
  const std::set<const Node*> atomics = float_atomics(variant);
  change_functions(variant, "precise", [&](const Function&, const NodePtr& body) {
    return transform(body, [&](const Node& was, const NodePtr& now) {
      if (!atomics.contains(&was)) return now;
      return build::at(was.line, carrier.call("precise_atomic_add", kAtomicAdd, {(*now)[0], as_argument((*now)[1])}));
    });
  });
  return {std::move(dependent), !atomics.empty()};
}

}  // namespace autotune::rewriter
