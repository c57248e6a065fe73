#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rewriter/constants.h"
#include "rewriter/variants_header.h"
#include "tuner/explain/explanation.h"
#include "tuner/measure/finals/finalist.h"
#include "tuner/measure/gpu_results.h"
#include "tuner/measure/reordering_trial.h"
#include "tuner/parameters/results.h"
#include "tuner/search/search.h"
#include "tuner/search/shares.h"

namespace autotune::tuner {

// All that one run found.
struct Report {
  std::string entry;
  std::filesystem::path file;
  std::string arch;
  std::optional<std::string> gpu;  // its name; nothing if nothing was run
  LaunchShape launch;
  std::string launch_source;       // captured, spec, inferred or assumed
  bool confirms_on_slice = false;  // nvcc's build of the device code stands in for that of the file

  // The inputs that the finalists ran on, by name, each with why that proves little, or else an empty string.
  std::map<std::string, std::string> checks;

  bool explains_only = false;  // there was no search
  int multiprocessors = 0;
  std::optional<runtime::Estimate> original_microseconds;
  bool warm_l2 = false;
  Explanation explanation;

  std::optional<ParameterResults> parameters;  // the rest is about the source with the chosen ones
  std::optional<Diff> parameters_diff;         // that sets them, and is a part of every other
  std::vector<rewriter::Constant> suggested_parameters;

  SearchResult search;
  std::vector<Finalist> finalists;
  std::optional<std::size_t> chosen;  // the winner; without a GPU, the static model's choice
  rewriter::VariantsHeader header;
  std::optional<std::size_t> in_place;   // the best such finalist, if the winner is guarded
  std::vector<std::size_t> passed_over;  // faster, but not worth their lines
  std::optional<double> least_gain;      // in place of the floors that go by a diff's size
  std::optional<Withheld> withheld;
  std::vector<StepShare> shares;                  // of the winner's steps
  std::optional<ReorderingGain> reordering_gain;  // in a run without --reorder
  std::vector<Counter> counters_before;
  std::vector<Counter> counters_after;
  std::vector<std::string> notes;
  double seconds = 0;
  std::vector<std::pair<std::string, double>> stages;  // with the seconds that each took

  const Finalist* choice() const { return chosen ? &finalists[*chosen] : nullptr; }
  const Finalist* winner() const { return gpu ? choice() : nullptr; }
  const Diff* diff() const { return chosen ? &choice()->diff : parameters_diff ? &*parameters_diff : nullptr; }
  std::string_view outcome() const { return !gpu ? "unmeasured" : diff() != nullptr ? "faster" : "unchanged"; }
};

}  // namespace autotune::tuner
