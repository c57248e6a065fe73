#pragma once

#include <map>
#include <optional>
#include <string>

#include "rewriter/rewriter.h"
#include "runtime/statistics.h"
#include "tuner/measure/diff.h"
#include "tuner/search/variant.h"

namespace autotune::tuner {

// What of a variant ran on some inputs.
enum class Path {
  kTuned,     // each of its conditions held somewhere
  kPartly,    // some did
  kFallback,  // none did
  kOriginal,  // its launch rule does not take them
  kUnknown,
};

// A variant as the user would get it: their own file, patched, and built by nvcc.
struct Finalist {
  struct Confirmation {
    Match match = Match::kIdentical;
    runtime::Estimate original_microseconds;
    runtime::Estimate microseconds;
    runtime::Estimate speedup;
    bool warm_l2 = false;
    std::map<std::string, Path> paths;  // by the name of the check
  };

  rewriter::Recipe recipe;
  rewriter::Patch patch;
  std::string why_guarded;  // if nvcc's figures ruled out an in-place diff
  Diff diff;
  Binary binary;
  Resources resources;
  std::optional<Confirmation> confirmation;  // nothing without a GPU

  bool guarded() const { return !patch.tuned_kernel.empty(); }
};

}  // namespace autotune::tuner
