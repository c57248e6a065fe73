#include "rewriter/analysis/threads/warp.h"

#include <cstring>
#include <utility>

#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

// Stands for a size that is not known. It is larger than the assumed grid, so that bounds checks pass.
constexpr std::int64_t kLarge = 1 << 16;
// For a loop whose end depends on data.
constexpr std::int64_t kAssumedTrips = 8;
constexpr std::int64_t kMostTrips = std::int64_t{1} << 31;

Lanes uniform(std::int64_t value, bool known = true) {
  Lanes lanes{.known = known ? ~LaneMask{0} : 0};
  lanes.values.fill(value);
  return lanes;
}

// Distinct arrays get distinct, aligned addresses.
std::int64_t made_up_address(const Atom& atom) { return static_cast<std::int64_t>(atom.age + 1) << 40; }

Lanes stand_in(const Atom& atom, const Dim3& block) {
  Lanes lanes = uniform(atom.is_pointer ? made_up_address(atom) : kLarge, false);
  if (!is_scattered(atom, block)) return lanes;
  std::uint64_t state = atom.age;
  for (std::int64_t& value : lanes.values) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    value += static_cast<std::int64_t>(state >> 48) * (atom.is_pointer ? 16 : 1);
  }
  return lanes;
}

}  // namespace

LaneMask Lanes::may_hold() const {
  LaneMask lanes = ~known;
  for (int lane = 0; lane < kWarpSize; ++lane) lanes |= LaneMask{values[lane] != 0} << lane;
  return lanes;
}

bool is_scattered(const Atom& atom, const Dim3& block) {
  const unsigned axes = atom.dependence.axes;
  if ((atom.op != Op::kOpaque && atom.op != Op::kWithField) || !(axes & Dependence::kIrregular)) return false;
  // A warp that lies within one row of its block has one threadIdx.y and one threadIdx.z.
  return (axes & (Dependence::thread(0) | Dependence::kCopy)) != 0 || block.x % kWarpSize != 0;
}

Warp::Warp(const ModelLaunch& launch, const LaunchRule& rule, int number, Parameters parameters,
           std::optional<Dim3> block)
    : launch_(launch),
      shape_(rule.apply(launch.shape).value_or(launch.shape)),
      passed_grid_(rule.passed_grid(launch.shape)),
      block_(block.value_or(Dim3{shape_.grid.x / 2, shape_.grid.y / 2, shape_.grid.z / 2})),
      number_(number),
      parameters_(parameters) {
  for (int lane = 0; lane < kWarpSize; ++lane)
    if (std::cmp_less(number * kWarpSize + lane, shape_.block.volume())) threads_ |= LaneMask{1} << lane;
}

void Warp::set_iteration(const Loop& loop, std::int64_t iteration) {
  const bool is_copy = loop.counter->op == Op::kCopy;
  if (std::exchange(is_copy ? copies_[loop.counter->first] : iterations_[loop.counter], iteration) == iteration) return;
  Deadline::step(varying_.size() / 8);
  std::erase_if(varying_, [&](const Atom* atom) {
    const bool is_stale = is_copy ? (atom->dependence.axes & Dependence::kCopy) != 0
                                  : atom->dependence.loops.contains(static_cast<int>(loop.counter->first));
    return is_stale && computed_.erase(atom) > 0;
  });
}

Lanes Warp::evaluate(const Index& index) {
  Deadline::step(1 + index.terms().size());
  Lanes sum;
  for (const auto& [product, coefficient] : index.terms()) {
    Lanes term = uniform(coefficient);
    for (const Atom* atom : product) {
      const Lanes& factor = evaluate(*atom);
      sum.known &= factor.known;
      for (int lane = 0; lane < kWarpSize; ++lane)
        term.values[lane] = wrapping_product(term.values[lane], factor.values[lane]);
    }
    for (int lane = 0; lane < kWarpSize; ++lane) sum.values[lane] = wrapping_sum(sum.values[lane], term.values[lane]);
  }
  return sum;
}

const Lanes& Warp::evaluate(const Atom& atom) {
  if (const auto known = computed_.find(&atom); known != computed_.end()) return known->second;
  const Lanes lanes = compute_atom(atom);
  if (!atom.dependence.loops.empty() || (atom.dependence.axes & Dependence::kCopy)) varying_.push_back(&atom);
  return computed_[&atom] = lanes;
}

Lanes Warp::compute_atom(const Atom& atom) {
  switch (atom.op) {
    case Op::kBuiltin: return builtin(atom);
    case Op::kParameter: return parameters_ == Parameters::kUnknown ? stand_in(atom, shape_.block) : parameter(atom);
    case Op::kCopy: return uniform(copies_[atom.first]);
    case Op::kIteration: return uniform(iterations_[&atom]);
    case Op::kAddressOf: return uniform(made_up_address(atom));
    case Op::kOpaque:
    case Op::kWithField: return stand_in(atom, shape_.block);
    case Op::kAtCopy: {
      Warp other(launch_, {}, number_, parameters_, block_);
      other.shape_ = shape_;
      other.passed_grid_ = passed_grid_;
      other.threads_ = threads_;
      other.iterations_ = iterations_;
      other.copies_ = copies_;
      other.copies_[atom.first] = atom.operands[1].constant_term();
      return other.evaluate(atom.operands[0]);
    }
    default: break;
  }
  Lanes result = evaluate(atom.operands[0]);
  if (atom.op == Op::kTruncate) {
    for (std::int64_t& value : result.values) value = truncated(value, atom.bytes, atom.is_signed);
    return result;
  }
  const Lanes second = evaluate(atom.operands[1]);
  const Lanes third = atom.op == Op::kSelect ? evaluate(atom.operands[2]) : second;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    std::int64_t& value = result.values[lane];
    const Lanes& used = value != 0 ? second : third;
    result.known &= used.known | ~(LaneMask{1} << lane);
    value = atom.op == Op::kSelect ? used.values[lane] : compute(atom.op, value, used.values[lane]);
  }
  return result;
}

Lanes Warp::builtin(const Atom& atom) const {
  const int axis = static_cast<int>(atom.second);
  switch (static_cast<Builtin>(atom.first)) {
    case Builtin::kBlockIdx: return uniform(block_[axis]);
    case Builtin::kBlockDim: return uniform(shape_.block[axis]);
    case Builtin::kGridDim: return uniform(shape_.grid[axis]);
    case Builtin::kOriginalGrid: return uniform(passed_grid_[axis]);
    case Builtin::kThreadIdx: break;
  }
  Lanes lanes;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    unsigned position = number_ * kWarpSize + lane;
    for (int faster = 0; faster < axis; ++faster) position /= shape_.block[faster];
    lanes.values[lane] = position % shape_.block[axis];
  }
  return lanes;
}

Lanes Warp::parameter(const Atom& atom) const {
  const auto position = static_cast<std::size_t>(atom.first);
  std::int64_t value = 0;
  if (position >= launch_.arguments.size() || atom.bytes > 8 || atom.bytes == 0 ||
      std::cmp_greater(atom.second + atom.bytes, launch_.arguments[position].size()))
    return uniform(atom.is_pointer ? made_up_address(atom) : atom.bytes == 1 ? 1 : kLarge);
  std::memcpy(&value, launch_.arguments[position].data() + atom.second, atom.bytes);
  return uniform(truncated(value, atom.bytes, atom.is_signed));
}

LaneMask Warp::where(const Index& condition, LaneMask active) { return evaluate(condition).may_hold() & active; }

std::int64_t Warp::trip_count(const Loop& loop, LaneMask active) {
  if (loop.node->is(Kind::kCopies)) return *loop.node->value;
  const auto runs = [&](std::int64_t iteration) {
    set_iteration(loop, iteration);
    return where(loop.condition, active) != 0;
  };
  // Short loops are counted one by one, which also suits `i != n`. Long ones are taken to stop for good.
  constexpr std::int64_t kShort = 64;
  std::int64_t high = 0;
  while (high < kMostTrips && runs(high)) high = high < kShort ? high + 1 : 2 * high;
  if (high >= kMostTrips) return kAssumedTrips;
  for (std::int64_t low = high > kShort ? high / 2 : high; high - low > 1;) {
    const std::int64_t middle = (low + high) / 2;
    (runs(middle) ? low : high) = middle;
  }
  return high;
}

std::optional<std::int64_t> constant_trips(const Loop& loop, std::int64_t most) {
  const Dependence dependence = loop.condition.dependence();
  if (dependence.axes != 0 || dependence.loops.size() != 1) return std::nullopt;
  const ModelLaunch any_launch;
  Warp warp(any_launch, {}, 0, Parameters::kUnknown);
  warp.set_iteration(loop, most);
  if (warp.where(loop.condition, 1) != 0) return std::nullopt;
  return warp.trip_count(loop, 1);
}

}  // namespace autotune::rewriter
