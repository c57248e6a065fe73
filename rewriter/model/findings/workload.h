// A kernel's work, by access and by stretch of code, from warps all over its grid. Counts are for the whole launch.
#pragma once

#include <optional>
#include <vector>

#include "rewriter/diagnosis.h"
#include "rewriter/model/sampling.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Roughly the cycles of a multiprocessor that each takes, where a wavefront and a sector take one.
inline constexpr double kRequestWork = 2;  // of global or local memory
inline constexpr double kConstantAddressWork = 4;
inline constexpr double kOperationWork = 0.25;

// Whether a value is known to come from memory. One that the analysis has lost track of is said to vary with memory
// too, but then also with every axis of the grid.
bool is_from_data(const Dependence& dependence);

struct AccessLoad {
  const Access* access = nullptr;
  AccessFigures figures;
  double runs = 0;
  double lanes = 0;     // active in a request
  double elements = 0;  // distinct ones in a request

  // Of the request that is furthest from its ideal.
  double worst_ratio = 0;
  std::optional<std::int64_t> lane_step;  // in bytes, if most neighbouring lanes are that far apart

  // Why the addresses are not known, such as "the index depends on data". Empty if they are.
  std::string unknown;

  double work() const;
};

struct StretchLoad {
  const Stretch* stretch = nullptr;
  double runs = 0;

  double operations() const { return runs * stretch->operations; }
};

class Workload {
 public:
  Workload(const Variant& variant, const ModelLaunch& its_launch);

  // Whether code that runs so often and wastes so much is worth a finding. A tail or a one-time copy is not.
  bool matters(double runs, double waste) const;

  // Why lanes' values of the index cannot be told, such as "depends on data". Empty if they can.
  std::string why_scattered(const Index& index) const;

  const ParsedKernel& kernel;
  const ModelLaunch& launch;
  Analysis analysis;
  Sampler sampler;

  std::vector<AccessLoad> accesses;  // that run and reach memory
  std::vector<StretchLoad> stretches;
  std::vector<const Access*> unfollowed;  // made by code, or through pointers, that the analysis cannot see into
  double operations = 0;
  double work = 0;
  bool has_exact_counts = false;

 private:
  void measure(const Access& access, Space space, int joined_width);
  std::string why_unknown(const Access& access, Space space) const;

  double ideal_work_ = 0;
  double most_runs_ = 0;
};

}  // namespace autotune::rewriter
