// The static diagnosis, checked against what the compiler and the GPU show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewriter/diagnosis.h"
#include "rewriter/recipe.h"
#include "tuner/explain/limits.h"
#include "tuner/explain/occupancy.h"
#include "tuner/explain/totals.h"

namespace autotune::tuner {

// A variant in which the model no longer sees a finding.
struct Cure {
  rewriter::Recipe recipe;
  std::optional<double> gain;                   // over the original, if it was timed
  std::optional<rewriter::BankSchedule> banks;  // of the same access, or else of the array's worst
  int others = 0;                               // findings that it removes too
};

struct JudgedFinding : rewriter::Finding {
  // Not known to cost time: it is open, the counters do not bear it out, or there is next to nothing to gain.
  bool is_note = false;
  std::string evidence;  // what the counters say about it
  std::optional<Cure> cure;
  std::optional<double> estimated_gain;  // from the counters
  std::optional<double> modelled_share;  // of the kernel's work, that it wastes

  std::optional<double> measured_gain() const { return cure ? cure->gain : std::nullopt; }
};

struct Explanation {
  std::vector<JudgedFinding> findings;  // what to fix first, first
  std::vector<rewriter::Remark> remarks;
  std::vector<rewriter::Listing> listings;
  std::vector<rewriter::AccessFigures> accesses;
  std::vector<Total> totals;
  std::optional<Occupancy> occupancy;
  bool omits_dynamic_shared = false;  // the occupancy does
  std::optional<Bound> bound;         // only with counters
};

inline constexpr double kWorthwhileGain = 1.05;

}  // namespace autotune::tuner
