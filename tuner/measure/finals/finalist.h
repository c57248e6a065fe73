#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "runtime/statistics.h"
#include "tuner/measure/diff.h"
#include "tuner/search/boundary.h"
#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

// What of a variant ran on some inputs.
enum class Path {
  kTuned,     // each of its conditions held somewhere
  kPartly,    // some did
  kFallback,  // none did
  kOriginal,  // its launch rule does not take them
  kUnknown,
};

// A gain that was measured, and cannot be had as a diff.
struct Withheld {
  rewriter::Recipe recipe;
  double speedup = 1;  // in the search
  std::string reason;
};

// A variant as the user would get it: their own file, patched, and built by nvcc.
struct Finalist {
  struct Confirmation {
    Match match = Match::kIdentical;
    runtime::Estimate original_microseconds;
    runtime::Estimate microseconds;
    runtime::Estimate speedup;
    double empty_microseconds = 0;  // of an empty kernel
    bool warm_l2 = false;
    std::map<std::string, Path> paths;          // by the name of the check
    std::vector<Comparison> seen;               // on the program's other launches
    std::optional<rewriter::SumErrors> errors;  // over all checks, if it reorders
  };

  struct OtherLaunch {
    std::string description;
    bool is_repeated = false;
    double speedup = 1;
  };

  // Only those that the report offers get past the first.
  enum class Stage {
    kBuilt,
    kBounded,  // its patch has its boundary, but nvcc has seen neither that nor the rest of its host code
    kFinal,
  };

  rewriter::Recipe recipe;    // as the search knows it
  rewriter::Recipe boundary;  // the steps that the finals added
  std::string boundary_text;  // which launches the diff gives the tuned kernel. Empty if it has no boundary
  std::vector<OtherLaunch> other_launches;  // that were timed to find the boundary
  Stage stage = Stage::kBuilt;
  bool has_unchecked_host_code = false;
  rewriter::Patch patch;
  std::string why_guarded;  // if nvcc's figures, or a slower launch, ruled out an in-place diff
  Diff diff;
  Binary binary;
  std::optional<Binary> fallback;  // the original kernel in a guarded patch
  Resources resources;
  std::optional<Confirmation> confirmation;  // nothing without a GPU

  bool guarded() const { return !patch.tuned_kernel.empty(); }

  std::optional<rewriter::SumErrors> errors() const { return confirmation ? confirmation->errors : std::nullopt; }

  // What gives this diff again.
  rewriter::Recipe whole_recipe() const {
    rewriter::Recipe steps = recipe;
    steps.insert(steps.end(), boundary.begin(), boundary.end());
    return steps;
  }
};

}  // namespace autotune::tuner
