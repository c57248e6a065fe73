#include "rewriter/model/findings/workload.h"

#include <bit>
#include <map>
#include <set>

#include "rewriter/model/findings/excerpt.h"
#include "rewriter/model/findings/joining.h"
#include "rewriter/model/request_cost.h"
#include "rewriter/model/traffic.h"

namespace autotune::rewriter {
namespace {

// Fewer for a long kernel, which would take seconds.
int warps_to_sample(const Analysis& analysis) {
  return analysis.accesses.size() + analysis.stretches.size() > 400 ? 4 : 32;
}

// A choice between two arrays has no one base, but may still have one space. A pointer that was loaded is taken to be
// a global one.
Space space_behind(const Access& access) {
  if (access.space != Space::kUnknown) return access.space;
  std::set<Space> spaces;
  for_each_atom(access.address, [&](const Atom& atom) {
    if (!atom.is_pointer) return;
    if (atom.op == Op::kAddressOf && atom.variable->storage == Storage::kShared) {
      spaces.insert(Space::kShared);
    } else if (atom.op == Op::kParameter || (atom.op == Op::kOpaque && is_from_data(atom.dependence))) {
      spaces.insert(Space::kGlobal);
    } else {
      spaces.insert(Space::kUnknown);
    }
  });
  return spaces.size() == 1 ? *spaces.begin() : Space::kUnknown;
}

Memory memory_of(Space space) {
  switch (space) {
    case Space::kShared: return Memory::kShared;
    case Space::kConstant: return Memory::kConstant;
    case Space::kLocal: return Memory::kLocal;
    default: return Memory::kGlobal;
  }
}

std::optional<std::int64_t> usual_step(const WarpRequest& request) {
  std::map<std::int64_t, int> counts;
  int pairs = 0;
  for (int lane = 0; lane + 1 < kWarpSize; ++lane) {
    if ((request.active >> lane & 3) != 3) continue;
    ++counts[wrapping_sum(request.addresses.values[lane + 1], wrapping_product(request.addresses.values[lane], -1))];
    ++pairs;
  }
  for (const auto& [step, count] : counts)
    if (2 * count > pairs && step != 0) return std::abs(step);
  return std::nullopt;
}

void add(const WarpRequest& request, Space space, double weight, AccessLoad& load) {
  const Cost cost = cost_of(space, request);
  load.figures.requests += weight;
  load.figures.units += weight * cost.units;
  load.figures.ideal_units += weight * cost.ideal;
  load.lanes += weight * std::popcount(request.active);
  load.elements += weight * distinct_elements(request);
  if (cost.units / cost.ideal <= load.worst_ratio) return;
  load.worst_ratio = cost.units / cost.ideal;
  load.lane_step = usual_step(request);
  if (space == Space::kShared) load.figures.worst = schedule_of(request);
}

}  // namespace

bool is_from_data(const Dependence& dependence) {
  return (dependence.axes & Dependence::kData) && (dependence.axes & Dependence::kBlocks) != Dependence::kBlocks;
}

double AccessLoad::work() const {
  switch (figures.memory) {
    case Memory::kShared: return figures.requests * figures.units;
    case Memory::kConstant: return figures.excess() * kConstantAddressWork;
    default: return figures.requests * (figures.units + kRequestWork);
  }
}

Workload::Workload(const Variant& variant, const ModelLaunch& its_launch)
    : kernel(*variant.kernel),
      launch(its_launch),
      analysis(analyse(*kernel.function, variant.body)),
      sampler(analysis, launch, variant.rule, Parameters::kFromLaunch, warps_to_sample(analysis)),
      has_exact_counts(!launch.arguments.empty()) {
  for (const Stretch& stretch : analysis.stretches) {
    StretchLoad& load = stretches.emplace_back(&stretch);
    sampler.sample({.context = stretch.context},
                   [&](const Request& request) { load.runs += request.weight * sampler.warps(); });
    operations += load.operations();
    most_runs_ = std::max(most_runs_, load.runs);
  }

  const std::set<const Variable*> in_local_memory = arrays_in_local_memory(analysis);
  const std::map<const Access*, int> joined = joined_members(analysis);
  for (const Access& access : analysis.accesses) {
    const Space space = space_behind(access);
    if (space == Space::kLocal && !in_local_memory.contains(access.variable)) continue;
    if (!access.type || access.type->bytes == 0 || space == Space::kUnknown) {
      unfollowed.push_back(&access);
    } else if (const auto width = joined.find(&access); width == joined.end() || width->second > 0) {
      measure(access, space, width == joined.end() ? 0 : width->second);
    }
  }

  has_exact_counts &= !sampler.is_thinned();

  work = ideal_work_ = operations * kOperationWork;
  for (const AccessLoad& load : accesses) {
    AccessLoad ideal{.figures = load.figures};
    ideal.figures.units = ideal.figures.ideal_units;
    work += load.work();
    ideal_work_ += ideal.work();
  }
  for (AccessLoad& load : accesses) load.figures.is_rare = !matters(load.runs, load.work());
}

bool Workload::matters(double runs, double waste) const {
  // The waste is set against the kernel without its faults, so that a large fault does not hide the next one.
  constexpr double kOften = 0.25;
  constexpr double kCostly = 0.05;
  return runs >= kOften * most_runs_ || waste >= kCostly * ideal_work_;
}

std::string Workload::why_scattered(const Index& index) const {
  std::string reason;
  if (index.dependence().is_regular()) return reason;
  for_each_atom(index, [&](const Atom& atom) {
    if (!is_scattered(atom, sampler.shape().block)) return;
    if (is_from_data(atom.dependence)) reason = "depends on data";
    if (reason.empty()) reason = "is known only at run time";
  });
  return reason;
}

std::string Workload::why_unknown(const Access& access, Space space) const {
  if (const std::string reason = why_scattered(access.address); !reason.empty()) return "the index " + reason;
  if (space != Space::kShared) return {};

  // Any long row scatters global accesses, but banks turn on its exact length.
  std::string reason;
  for (const auto& [product, coefficient] : access.address.terms()) {
    const auto varies = [](const Atom* atom) { return (atom->dependence.axes & Dependence::kThreads) != 0; };
    if (std::ranges::none_of(product, varies)) continue;
    for (const Atom* factor : product) {
      for_each_atom(Index(factor), [&](const Atom& atom) {
        if (atom.is_pointer) return;
        if (atom.op == Op::kOpaque && !varies(&atom)) reason = "the index depends on a value known only at run time";
        if (atom.op == Op::kParameter && launch.arguments.empty())
          reason = "the index depends on the value of '" + field_name(kernel.info, atom) + "'";
      });
    }
  }
  return reason;
}

void Workload::measure(const Access& access, Space space, int joined_width) {
  const Pieces pieces = joined_width > 0 ? Pieces{joined_width} : pieces_of(access);
  const Index address = joined_width > 0 ? record_address(access) : access.address;
  // Such a call of the library, as of __ldg or __stcs, does one or the other. Only its name would say which.
  const bool is_intrinsic = !access.object && !access.is_atomic;
  for (const Operation operation : is_intrinsic ? std::vector{Operation::kLoad} : operations_of(access)) {
    // All that a lambda captures is in one parameter.
    const Atom* base = access.address.base();
    const std::string field =
        kernel.info.takes_lambda && base && base->op == Op::kParameter ? field_name(kernel.info, *base) : "";
    const std::string name = field.empty() ? name_of(access) : field.substr(field.find('.') + 1);
    AccessLoad load{&access,
                    {excerpt_of(access.object, access.line, name), name, memory_of(space), operation, pieces.width}};
    sampler.sample(access, [&](const Request& request) {
      const Lanes addresses = pieces.addresses(request.warp.evaluate(address));
      const double runs = request.weight * sampler.warps();
      add({addresses, request.active, pieces.width, operation}, space, runs * pieces.count, load);
      load.runs += runs;
      has_exact_counts &= request.is_exact;
    });
    AccessFigures& figures = load.figures;
    if (figures.requests == 0) return;
    for (double* sum : {&figures.units, &figures.ideal_units, &load.lanes, &load.elements}) *sum /= figures.requests;
    figures.used_bytes = (space == Space::kLocal ? load.lanes : load.elements) * pieces.width;
    load.unknown = why_unknown(access, space);
    figures.is_open = !load.unknown.empty();
    accesses.push_back(std::move(load));
  }
}

}  // namespace autotune::rewriter
