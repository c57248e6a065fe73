#include "rewriter/model/inference/dimensions.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "rewriter/analysis/ranges.h"
#include "rewriter/boundary.h"
#include "rewriter/model/inference/integers.h"

namespace autotune::rewriter {
namespace {

class SizeFinder {
 public:
  SizeFinder(const ParsedKernel& kernel, const ModelLaunch& launch)
      : info_(kernel.info),
        launch_(launch),
        analysis_(analyse(*kernel.function, kernel.function->body)),
        uses_(classify_integers(info_, analysis_)) {}

  std::vector<Dimension> find() {
    for (const auto& [number, loop] : analysis_.loops) read_loop(loop);
    std::set<const Atom*> tests;
    for (const Access& access : analysis_.accesses) {
      for (const Control& control : access.context) {
        for_each_atom(control.condition, [&](const Atom& test) {
          if (control.loop < 0 && test.op == Op::kLess && tests.insert(&test).second) read_bounds_check(test);
        });
      }
    }
    const bool has_vectors = std::ranges::any_of(
        analysis_.accesses, [](const Access& access) { return access.type && access.type->is_vector(); });
    std::vector<Dimension> dimensions;
    for (const auto& [size, axes] : axes_) {
      constexpr std::int64_t kWidestVector = 16;
      if (!steps_.contains(size))
        dimensions.push_back({size, axes, has_vectors ? std::gcd(size.least.value, kWidestVector) : 1});
    }
    return dimensions;
  }

 private:
  // With its value, which is 0 if the launch has no arguments.
  std::optional<Boundary::Size> size_of(const Atom& atom) const {
    if (atom.op != Op::kParameter || atom.is_pointer) return std::nullopt;
    const auto position = static_cast<std::size_t>(atom.first);
    for (const ScalarField& field : info_.parameters[position].scalars) {
      std::optional<Boundary::Size> size = as_size(position, field);
      if (!size || std::cmp_not_equal(field.offset, atom.second)) continue;
      if (!launch_.arguments.empty()) size->least.value = size->value_in(launch_.arguments);
      return size;
    }
    return std::nullopt;
  }

  void for_each_size(const Index& index,
                     const std::function<void(const Atom&, const Boundary::Size&, IntegerUse)>& handle) const {
    for_each_atom(index, [&](const Atom& atom) {
      if (const std::optional<Boundary::Size> size = size_of(atom))
        handle(atom, *size, uses_.at(size_name(info_, *size)));
    });
  }

  void read_loop(const Loop& loop) {
    for_each_size(loop.condition, [&](const Atom&, const Boundary::Size& size, IntegerUse use) {
      if (use != IntegerUse::kOffset) axes_.try_emplace(size, 0);
    });
    // A smaller step makes a loop longer, or endless.
    for_each_atom(loop.condition, [&](const Atom& test) {
      for (const Index& operand : test.operands) {
        for_each_size(operand.coefficient([&](const Atom& atom) { return &atom == loop.counter; }),
                      [&](const Atom&, const Boundary::Size& size, IntegerUse) { steps_.insert(size); });
      }
    });
  }

  // The grid covers a size if half of that moves the bound by a good part of what the grid spans. In
  // `x < width - radius` the radius does not.
  void read_bounds_check(const Atom& test) {
    const Index room = test.operands[1] - test.operands[0];
    const Dependence dependence = room.dependence();
    for_each_size(room, [&](const Atom& argument, const Boundary::Size& size, IntegerUse use) {
      if (use < IntegerUse::kLoopBound) return;
      unsigned& axes = axes_[size];
      if (!(dependence.axes & Dependence::kBlocks) || !dependence.loops.empty()) return;
      const Range whole = range_of(room, nullptr);
      const Range halved = range_of(room, &argument);
      const double shift = std::max(std::abs(whole.low - halved.low), std::abs(whole.high - halved.high));
      if (launch_.arguments.empty() || (std::isfinite(shift) && 4 * shift >= whole.high - whole.low))
        axes |= 1U << outermost_axis(dependence.axes);
    });
  }

  Range range_of(const Index& index, const Atom* halved) const {
    const auto value = [&](const Atom& atom) {
      const std::optional<Boundary::Size> size = size_of(atom);
      return size ? size->least.value / (&atom == halved ? 2 : 1) : 1;
    };
    return Ranges(analysis_, launch_.shape, value).of(index, {});
  }

  // Of those whose blocks a position counts, and by preference of those that have several.
  int outermost_axis(unsigned dependence) const {
    int outermost = -1;
    for (int axis = 0; axis < 3; ++axis)
      if ((dependence & Dependence::block(axis)) && (outermost < 0 || launch_.shape.grid[axis] > 1)) outermost = axis;
    return outermost;
  }

  const KernelInfo& info_;
  const ModelLaunch& launch_;
  Analysis analysis_;
  std::map<std::string, IntegerUse> uses_;
  std::map<Boundary::Size, unsigned> axes_;
  std::set<Boundary::Size> steps_;
};

}  // namespace

std::vector<Dimension> dimensions_of(const ParsedKernel& kernel, const ModelLaunch& launch, const LaunchRule& rule) {
  std::vector<Dimension> dimensions = SizeFinder(kernel, launch).find();
  std::erase_if(dimensions, [&](const Dimension& dimension) {
    const LaunchRule::Value& size = dimension.size->least;
    const auto is_it = [&](const LaunchRule::Value& fixed) {
      return fixed.parameter == size.parameter && fixed.offset == size.offset;
    };
    return (!launch.arguments.empty() && size.value <= 1) || std::ranges::any_of(rule.values, is_it);
  });
  for (const LaunchRule::Value& multiple : rule.multiples) {
    for (Dimension& dimension : dimensions) {
      if (dimension.size->least.parameter == multiple.parameter && dimension.size->least.offset == multiple.offset)
        dimension.granule = std::max(dimension.granule, multiple.value);
    }
  }
  unsigned covered = 0;
  for (const Dimension& dimension : dimensions) covered |= dimension.axes;
  for (int axis = 0; axis < 3; ++axis)
    if (launch.shape.grid[axis] > 1 && !(covered >> axis & 1)) dimensions.push_back({.axes = 1U << axis});
  return dimensions;
}

}  // namespace autotune::rewriter
