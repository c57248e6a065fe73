// A beam search over recipes. Each round extends the cheapest few variants that have not been extended yet, by time on
// a GPU and by the static model without one. When that gains no more, a GPU times other settings of the best. At the
// end, steps are left out of the best.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewriter/bottleneck.h"
#include "rewriter/diagnostics.h"
#include "tuner/search/laboratory.h"
#include "tuner/search/tried_variant.h"
#include "tuner/system/clock.h"

namespace autotune::tuner {

// What the user allows the search.
struct SearchLimits {
  std::set<std::string> excluded;  // names of rewrites
  bool keep_launch = false;
  bool may_reorder = false;
  std::optional<rewriter::Recipe> recipe;  // try only this
  Seconds budget{15};
  // For each analysis outside the search, such as inferring a launch. An ordinary kernel's takes far less.
  Seconds side_budget() const { return std::max(budget / 2, Seconds(2)); }
  std::size_t most_variants = 10'000;  // each holds its cubin in memory
};

struct SearchResult {
  std::vector<TriedVariant> variants;  // the original first, then in the order tried
  std::set<rewriter::Refusal> refusals;
  bool out_of_time = false;
};

struct SearchContext {
  rewriter::Place kernel;  // where the search's own refusals point
  std::size_t jobs = 1;    // builds at a time
  std::function<void(const SearchResult&)> after_round = [](const SearchResult&) {};
  std::function<void(const SearchResult&)> after_variant = [](const SearchResult&) {};
  // For other runs to leave the GPU, so far. Up to one budget of that does not count. Any thread may ask.
  std::function<Seconds()> time_waited = [] { return Seconds(0); };
  // Of the original, if its counters can be read. It is asked once, while the first variants compile.
  std::function<std::optional<rewriter::Bottleneck>()> bottleneck = [] { return std::nullopt; };
};

SearchResult search(Laboratory& laboratory, const SearchLimits& limits, const SearchContext& context);

}  // namespace autotune::tuner
