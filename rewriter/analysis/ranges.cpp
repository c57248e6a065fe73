#include "rewriter/analysis/ranges.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

constexpr double kOpen = std::numeric_limits<double>::infinity();
constexpr Range kAnything{-kOpen, kOpen};
constexpr double kLargestInt = std::numeric_limits<std::int32_t>::max();

Range exactly(std::int64_t value) { return {static_cast<double>(value), static_cast<double>(value)}; }

// For an operation that is monotonic in each operand.
Range corners(const Range& left, const Range& right, double (*operation)(double, double)) {
  const auto [low, high] = std::minmax({operation(left.low, right.low), operation(left.low, right.high),
                                        operation(left.high, right.low), operation(left.high, right.high)});
  return {low, high};
}

double times(double left, double right) { return left == 0 || right == 0 ? 0 : left * right; }
double over(double left, double right) { return std::isinf(right) ? 0 : std::trunc(left / right); }
double shifted(double left, double right) {
  return std::isinf(left) ? left : std::floor(left / std::exp2(std::min(right, 63.0)));
}
double power(double left, double right) { return std::min(std::pow(left, right), 0x1p32); }

Range truth(bool may_be_false, bool may_be_true) { return {may_be_false ? 0.0 : 1.0, may_be_true ? 1.0 : 0.0}; }

// An open end says nothing.
bool passes_int(const Range& range) {
  const auto passes = [](double end) { return std::isfinite(end) && (end > kLargestInt || end < -kLargestInt - 1); };
  return passes(range.low) || passes(range.high);
}

// As a counter does. A multiple or a product of one may pass any limit in a short loop.
bool grows_by_ones(const Index& index) {
  return std::ranges::all_of(index.terms(), [](const auto& term) {
    return term.first.empty() || (term.first.size() == 1 && std::abs(term.second) == 1);
  });
}

}  // namespace

Ranges::Ranges(const Analysis& analysis, const LaunchShape& shape, std::function<std::int64_t(const Atom&)> parameter)
    : analysis_(analysis), shape_(shape), parameter_(std::move(parameter)) {}

Range Ranges::of(const Index& index, const std::vector<Control>& context) {
  Facts facts;
  for (const Control& control : context) {
    if (!parameter_ && is_in_loop_condition(control)) {
      const std::set<int> loops = index.dependence().loops;
      return loops.lower_bound(control.loop) == loops.end() ? refined(index, facts) : kAnything;
    }
    if (plain(control.condition).high == 0 && plain(control.condition).low == 0) return {kOpen, -kOpen};
    add_facts(control.condition, true, facts);
  }
  return refined(index, facts);
}

// That is evaluated once more than the counter's range says.
bool Ranges::is_in_loop_condition(const Control& control) const {
  return control.loop >= 0 && control.condition == 1 && analysis_.loops.at(control.loop).node->is(Kind::kFor);
}

Index Ranges::simplified(const Index& index) {
  Index sum;
  for (const auto& [product, coefficient] : index.terms()) {
    Index term = coefficient;
    for (const Atom* atom : product) {
      const bool is_uniform = atom->dependence.is_same_in_launch() && atom->dependence.loops.empty();
      const Range range = is_uniform ? of_atom(*atom) : kAnything;
      term = term * (range.low == range.high ? Index(static_cast<std::int64_t>(range.low)) : Index(atom));
    }
    sum = sum + term;
  }
  return sum;
}

void Ranges::add_facts(const Index& condition, bool holds, Facts& facts) {
  // Conditions that share their parts, as after `a = a && a`, have more ways to a fact than could be walked.
  constexpr int kMostTests = 256;
  const Atom* test = condition.atom();
  if (!test || ++facts.tests > kMostTests) return;
  const std::vector<Index>& operands = test->operands;
  if (test->op == Op::kLess && !may_wrap(*test, holds) && !exceeds_int(*test))
    facts.all.push_back(simplified(holds ? operands[1] - operands[0] - 1 : operands[0] - operands[1]));
  if (test->op == Op::kEqual && !exceeds_int(*test)) {
    if (operands[1] == 0) add_facts(operands[0], !holds, facts);
    const Index difference = simplified(operands[0] - operands[1]);
    if (holds) facts.all.insert(facts.all.end(), {difference, 0 - difference});
    if (!holds && plain(difference).low == 0) facts.all.push_back(difference - 1);
    if (!holds && plain(difference).high == 0) facts.all.push_back(-1 - difference);
  }
  // `a && b` holds, or `a || b` does not.
  if (test->op == Op::kSelect && operands[holds ? 2 : 1] == (holds ? 0 : 1)) {
    add_facts(operands[0], holds, facts);
    add_facts(operands[holds ? 1 : 2], holds, facts);
  }
}

// An unsigned comparison takes a negative number for the greater one.
bool Ranges::may_wrap(const Atom& less, bool holds) {
  return less.bytes > 0 && plain(holds ? less.operands[1] - less.first : less.operands[0]).low < 0;
}

bool Ranges::exceeds_int(const Atom& test) {
  return !parameter_ && (passes_int(plain(test.operands[0])) || passes_int(plain(test.operands[1])));
}

// An Index tells neither where a number wraps around, nor whether an operation takes it for unsigned.
Range Ranges::of_operand(const Atom& atom, std::size_t position) {
  const Index& operand = atom.operands[position];
  const Range range = refined(operand, {});
  if (parameter_) return range;
  const bool is_open = std::isinf(range.low) || std::isinf(range.high);
  const bool minds_sign = atom.op == Op::kDivide || atom.op == Op::kRemainder || atom.op == Op::kShiftRight ||
                          atom.op == Op::kMin || atom.op == Op::kMax;
  return passes_int(range) || (is_open && !grows_by_ones(operand)) || (minds_sign && range.low < 0) ? kAnything : range;
}

Range Ranges::refined(const Index& index, const Facts& facts) {
  const Index concrete = simplified(index);
  return {lowest(concrete, facts), -lowest(0 - concrete, facts)};
}

// Taking away a multiple of what is not negative gives a lower bound. It is a better one if that cancels a term.
double Ranges::lowest(Index index, const Facts& facts) {
  const auto open_ends = [&](const Index& sum) {
    return std::ranges::count_if(sum.terms(), [&](const auto& term) {
      Index alone = term.second;
      for (const Atom* atom : term.first) alone = alone * Index(atom);
      return std::isinf(plain(alone).low);
    });
  };
  const auto is_better = [&](const Index& candidate) {
    return open_ends(candidate) < open_ends(index) || plain(candidate).low > plain(index).low;
  };
  const std::vector<Index> innermost_first(facts.all.rbegin(), facts.all.rend());
  // A second round lets an outer loop's bound act on what an inner one's left behind.
  for (int round = 0; round < 2; ++round) {
    for (const Index& fact : innermost_first) {
      for (const auto& [product, coefficient] : fact.terms()) {
        const auto term = index.terms().find(product);
        if (product.empty() || term == index.terms().end()) continue;
        const std::int64_t multiple = compute(Op::kDivide, term->second, coefficient);
        if (multiple > 0 && is_better(index - fact * multiple)) index = index - fact * multiple;
      }
    }
  }
  return plain(index).low;
}

Range Ranges::plain(const Index& index) {
  Deadline::step(index.terms().size());
  Range sum;
  for (const auto& [product, coefficient] : index.terms()) {
    Range term = exactly(coefficient);
    for (const Atom* atom : product) term = corners(term, of_atom(*atom), times);
    sum = {sum.low + term.low, sum.high + term.high};
  }
  return sum;
}

Range Ranges::of_atom(const Atom& atom) {
  if (outside_trial_ && !atom.dependence.loops.contains(tried_loop_)) return outside_trial_->of_atom(atom);
  if (const auto known = known_.find(&atom); known != known_.end()) return known->second;
  Range range = kAnything;
  const int axis = static_cast<int>(atom.second);
  if (atom.op == Op::kBuiltin) {
    const auto which = static_cast<Builtin>(atom.first);
    const bool is_of_block = which == Builtin::kThreadIdx || which == Builtin::kBlockDim;
    range = exactly(is_of_block ? shape_.block[axis] : shape_.grid[axis]);
    if (which == Builtin::kThreadIdx || which == Builtin::kBlockIdx) range = {0, range.high - 1};
    if (!is_of_block && !parameter_) range = {0, kLargestInt};
  } else if (atom.op == Op::kParameter || atom.op == Op::kAddressOf) {
    if (parameter_) range = exactly(atom.is_pointer ? 0 : parameter_(atom));
  } else if (atom.op == Op::kCopy) {
    for (const auto& [number, loop] : analysis_.loops)
      if (loop.counter == &atom) range = {0, static_cast<double>(*loop.node->value - 1)};
  } else if (atom.op == Op::kIteration) {
    range = of_iteration(atom);
  } else if (atom.op == Op::kTruncate) {
    const double values = std::exp2(8.0 * static_cast<double>(atom.bytes));
    const Range all = atom.is_signed ? Range{-values / 2, values / 2 - 1} : Range{0, values - 1};
    range = refined(atom.operands[0], {});
    if (range.low < all.low || range.high > all.high) range = all;
  } else if (atom.op >= Op::kDivide && atom.op <= Op::kSelect) {
    range = of_operation(atom);
  }
  return known_[&atom] = range;
}

Range Ranges::of_operation(const Atom& atom) {
  const Range left = of_operand(atom, 0);
  if (atom.op == Op::kSelect) {
    Range joined{kOpen, -kOpen};
    for (const bool holds : {true, false}) {
      if (holds ? left.low == 0 && left.high == 0 : left.low > 0 || left.high < 0) continue;
      Facts facts;
      add_facts(atom.operands[0], holds, facts);
      const Range side = refined(atom.operands[holds ? 1 : 2], facts);
      joined = {std::min({joined.low, side.low, side.high}), std::max({joined.high, side.low, side.high})};
    }
    return joined;
  }

  const Range right = of_operand(atom, 1);
  const auto is_small = [](const Range& range) { return range.low == range.high && std::abs(range.low) < 0x1p53; };
  if (is_small(left) && is_small(right))
    return exactly(compute(atom.op, static_cast<std::int64_t>(left.low), static_cast<std::int64_t>(right.low)));
  const bool are_natural = left.low >= 0 && right.low >= 0;
  switch (atom.op) {
    case Op::kDivide: return right.low > 0 ? corners(left, right, over) : kAnything;
    case Op::kRemainder:
      if (right.low <= 0) return kAnything;
      return {std::max(std::min(left.low, 0.0), 1 - right.high), std::min(std::max(left.high, 0.0), right.high - 1)};
    case Op::kPower: return left.low >= 1 && right.low >= 0 ? corners(left, right, power) : kAnything;
    case Op::kShiftRight: return right.low >= 0 ? corners(left, right, shifted) : kAnything;
    case Op::kAnd:
      if (left.low < 0 && right.low < 0) return kAnything;
      return {0, std::min(left.low < 0 ? kOpen : left.high, right.low < 0 ? kOpen : right.high)};
    case Op::kOr:
    case Op::kXor:
      return are_natural ? Range{0, std::exp2(std::ceil(std::log2(std::max(left.high, right.high) + 1))) - 1}
                         : kAnything;
    case Op::kMin: return {std::min(left.low, right.low), std::min(left.high, right.high)};
    case Op::kMax: return {std::max(left.low, right.low), std::max(left.high, right.high)};
    case Op::kLess:
      return truth(left.high >= right.low || may_wrap(atom, false), left.low < right.high || may_wrap(atom, true));
    default: return truth(true, left.low <= right.high && right.low <= left.high);
  }
}

Range Ranges::of_iteration(const Atom& counter) {
  const auto loop = analysis_.loops.find(static_cast<int>(counter.first));
  known_[&counter] = {0, kOpen};
  if (loop == analysis_.loops.end()) return {0, kOpen};

  // What is worked out on the way holds only for the trial value of the counter.
  const auto trying = [&](const Range& iterations) {
    Ranges trial(analysis_, shape_, parameter_);
    trial.outside_trial_ = this;
    trial.tried_loop_ = loop->first;
    trial.known_[&counter] = iterations;
    return trial;
  };
  Ranges open = trying({0, kOpen});
  Facts facts;
  open.add_facts(loop->second.condition, true, facts);
  double last = kOpen;
  for (const Index& fact : facts.all) {
    const std::int64_t step = fact.stride(&counter).value_or(0);
    if (step < 0) last = std::min(last, open.plain(fact - Index(&counter) * step).high / static_cast<double>(-step));
  }
  // A counter that doubles or halves ends within this many steps.
  constexpr int kMostSteps = 33;
  for (int iteration = 0; iteration <= kMostSteps && std::isinf(last); ++iteration) {
    const Range condition = trying(exactly(iteration)).plain(loop->second.condition);
    if (condition.low == 0 && condition.high == 0) last = iteration - 1;
  }
  return {0, std::max(0.0, std::floor(last))};
}

}  // namespace autotune::rewriter
