// From the search's variants to variants.cuh.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "rewriter/variants_header.h"
#include "tuner/measure/finals/lineup_checks.h"
#include "tuner/options/options.h"
#include "tuner/report/report.h"

namespace autotune::tuner {

class Shipping {
 public:
  // After the search and before the finals, so that nvcc builds for both at once.
  void start(const Finals::Setup& setup, const SearchResult& search, std::span<const std::size_t> ranked);

  // After the finals. If start() was not called, the header holds only the original.
  rewriter::VariantsHeader finish(const rewriter::Kernel& kernel, const Options& options,
                                  const rewriter::SourceOptions& source, const Report& report);

 private:
  std::vector<rewriter::Recipe> lineup_;
  std::optional<LineupChecks> lineup_checks_;
};

}  // namespace autotune::tuner
