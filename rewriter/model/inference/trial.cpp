#include "rewriter/model/inference/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "rewriter/analysis/ranges.h"
#include "rewriter/model/sampling.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

std::int64_t value_for(IntegerUse use, const Sizes& sizes) {
  switch (use) {
    case IntegerUse::kOther:
    case IntegerUse::kStride: return 1;
    case IntegerUse::kOffset: return 0;
    case IntegerUse::kLoopBound: return sizes.loop_bound;
    default: return sizes.extent;
  }
}

// How far the index moves from one block to the next along an axis.
std::int64_t step_per_block(const Index& index, int axis) {
  for (const auto& [product, coefficient] : index.terms()) {
    if (product.size() == 1 && product[0]->op == Op::kBuiltin && product[0]->dependence.axes == Dependence::block(axis))
      return coefficient;
  }
  return 0;
}

class Attempt {
 public:
  Attempt(const ParsedKernel& kernel, const Analysis& analysis, Trial& trial)
      : kernel_(kernel), analysis_(analysis), trial_(trial), facts_(trial.facts) {}

  // Enough blocks to reach the bound of a bounds check or, without one, the extent.
  Dim3 grid(std::int64_t extent) const {
    const unsigned axes = effects_of(kernel_.function->body).block_axes;
    Dim3 result;
    for (int axis = 0; axis < 3; ++axis) {
      if (!(axes >> axis & 1)) continue;
      std::int64_t blocks = blocks_to_bound(axis);
      if (blocks == 0) blocks = extent / elements_per_block(axis);
      result[axis] = static_cast<unsigned>(std::clamp<std::int64_t>(blocks, 1, axis == 0 ? 0x7fffffff : 0xffff));
    }
    return result;
  }

  void size_buffers() {
    Ranges ranges = ranges_for(*facts_.grid);
    std::map<std::string, double> ends;
    double shared_end = 0;
    for (const Access& access : analysis_.accesses) {
      const Atom* base = access.address.base();
      if (access.space == Space::kUnknown) continue;
      const Range range = ranges.of(access.address, access.context);
      if (range.low > range.high) continue;
      const bool is_bounded = access.type && std::isfinite(range.low) && std::isfinite(range.high);
      const double end = is_bounded ? range.high + static_cast<double>(access.type->bytes) : 0;
      if (base->op == Op::kParameter) {
        const std::string name = field_name(kernel_.info, *base);
        ends[name] = std::max(ends[name], end);
        if (!is_bounded) trial_.unbounded.emplace(name, &access);
        if (is_bounded && range.low < 0) trial_.overrun = &access;
      } else if (access.space == Space::kShared && base->variable->type->bytes == 0) {
        shared_end = std::max(shared_end, end);
        trial_.has_unbounded_shared |= !access.type || !std::isfinite(range.high);
      }
    }
    if (!facts_.shared_bytes) facts_.shared_bytes = static_cast<std::size_t>(std::min(shared_end, 0x1p40));
    for (const Parameter& parameter : kernel_.info.parameters)
      for (const PointerField& pointer : parameter.pointers) size_buffer(pointer, ends[pointer.name]);
  }

  // Ranges are loose for indices such as those of a reduction, so arrays of fixed size are checked on sample warps.
  void sample(const std::function<bool(const Trial&)>& is_hopeless) {
    const ModelLaunch launch{{*facts_.grid, *facts_.block}, arguments()};
    Sampler sampler(analysis_, launch, {}, Parameters::kFromLaunch);
    trial_.threads = sampler.warps() * kWarpSize;
    for (const Access& access : analysis_.accesses) {
      if (is_hopeless(trial_)) return;
      sampler.sample(access, [&](const Request& request) {
        trial_.requests += request.weight * sampler.warps();
        if (leaves_dimension(access, request)) trial_.overrun = &access;
      });
    }
    for (const auto& [number, loop] : analysis_.loops) {
      if (is_hopeless(trial_)) return;
      Access iteration{.context = loop.context};
      iteration.context.push_back({loop.condition, number});
      sampler.sample(iteration,
                     [&](const Request& request) { trial_.requests += request.weight * sampler.warps() / 4; });
    }
  }

 private:
  Ranges ranges_for(const Dim3& grid, std::optional<std::int64_t> every_integer = {}) const {
    return {analysis_, {grid, *facts_.block}, [this, every_integer](const Atom& atom) {
              const auto known = facts_.integers.find(field_name(kernel_.info, atom));
              return every_integer.value_or(known == facts_.integers.end() ? 1 : known->second);
            }};
  }

  std::int64_t blocks_to_bound(int axis) const {
    Ranges ranges = ranges_for({});
    std::int64_t blocks = 0;
    std::set<Index> conditions;
    std::set<const Atom*> tests;
    for (const Access& access : analysis_.accesses) {
      for (const Control& control : access.context) {
        if (!conditions.insert(control.condition).second) continue;
        for_each_atom(control.condition, [&](const Atom& test) {
          if (test.op != Op::kLess || !tests.insert(&test).second) return;
          const Index room = ranges.simplified(test.operands[1] - test.operands[0]);
          // A bound on a position that spans two axes of blocks does not say how they share it.
          const bool is_of_one_axis = (room.dependence().axes & Dependence::kBlocks) == Dependence::block(axis);
          const std::int64_t step = step_per_block(room, axis);
          const std::int64_t distance = step < 0 ? room.constant_term() : 1 - room.constant_term();
          if (is_of_one_axis && step != 0 && distance > std::abs(step))
            blocks = std::max(blocks, (distance - 1) / std::abs(step) + 1);
        });
      }
    }
    return blocks;
  }

  std::int64_t elements_per_block(int axis) const {
    Ranges ranges = ranges_for({}, 1);
    std::int64_t most = 1;
    for (const Access& access : analysis_.accesses) {
      if (access.space == Space::kGlobal && access.type && access.type->bytes > 0) {
        const TypePtr& element = access.variable->type->element;
        const std::int64_t bytes = element && element->bytes > 0 ? innermost(*element).bytes : access.type->bytes;
        most = std::max(most, step_per_block(ranges.simplified(access.address), axis) / bytes);
      }
    }
    return most;
  }

  void size_buffer(const PointerField& pointer, double end) {
    const auto bytes = static_cast<double>(kernel_.info.elements[pointer.contents.element].bytes);
    const double needed = std::clamp(std::ceil(end / bytes), 1.0, 0x1p50);
    const auto [given, is_new] = facts_.elements.try_emplace(pointer.name, static_cast<std::size_t>(needed));
    if (!is_new) trial_.unbounded.erase(pointer.name);
    trial_.exceeds_given |= needed > static_cast<double>(given->second);
    trial_.bytes += static_cast<double>(given->second) * bytes;
  }

  std::vector<std::vector<std::byte>> arguments() const {
    std::vector<std::vector<std::byte>> all;
    for (const Parameter& parameter : kernel_.info.parameters) {
      std::vector<std::byte>& bytes = all.emplace_back(parameter.bytes);
      for (const ScalarField& field : parameter.scalars) {
        const auto known = facts_.integers.find(field.name);
        if (known != facts_.integers.end())
          std::memcpy(&bytes[field.offset], &known->second, std::min<std::size_t>(field.type.bytes, 8));
      }
    }
    return all;
  }

  const ParsedKernel& kernel_;
  const Analysis& analysis_;
  Trial& trial_;
  LaunchFacts& facts_;
};

}  // namespace

Trial try_launch(const ParsedKernel& kernel, const Analysis& analysis, const std::map<std::string, IntegerUse>& uses,
                 const LaunchFacts& given, const Sizes& sizes, const std::function<bool(const Trial&)>& is_hopeless) {
  Trial trial{.facts = given};
  for (const Parameter& parameter : kernel.info.parameters) {
    for (const ScalarField& field : parameter.scalars) {
      if (!uses.contains(field.name)) continue;
      // The largest power of two that a narrow field can hold.
      const std::int64_t most = field.type.kind == Scalar::Kind::kBool
                                    ? 1
                                    : std::int64_t{1} << std::min<std::size_t>(8 * field.type.bytes - 2, 62);
      trial.facts.integers.try_emplace(field.name, std::min(value_for(uses.at(field.name), sizes), most));
    }
  }
  Attempt attempt(kernel, analysis, trial);
  if (!given.grid) trial.facts.grid = attempt.grid(sizes.extent);
  attempt.size_buffers();
  attempt.sample(is_hopeless);
  return trial;
}

}  // namespace autotune::rewriter
