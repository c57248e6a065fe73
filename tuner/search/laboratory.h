// All that the search asks of the rewriter, the compilers and the GPU.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>

#include "rewriter/rewriter.h"
#include "tuner/search/tried_variant.h"
#include "tuner/system/clock.h"

namespace autotune::tuner {

struct Build {
  Binary binary;
  Resources resources;

  // As in rewriter::DeviceCode.
  bool allows_in_place = true;
  std::size_t freed_stack_bytes = 0;
  double modelled_cost = 0;
  bool reorders = false;

  std::optional<Binary> unfused;  // with --fmad=false, if screening is likely to need it

  Seconds took{};  // without the wait for a core
};

struct Screening {
  Match match = Match::kIdentical;
  runtime::Estimate microseconds;
  double coverage = 1;  // as in TriedVariant
};

class Laboratory {
 public:
  virtual ~Laboratory() = default;

  // As rewriter::Kernel::propose. Called from several threads at once.
  virtual rewriter::Proposals propose(const rewriter::Recipe& base, const std::set<std::string>& silent) = 0;

  // As rewriter::Kernel::vary.
  virtual rewriter::Proposals vary(const rewriter::Recipe& base, const std::set<std::string>& silent) = 0;

  // Called from several threads at once. Throws VariantFailure or rewriter::Refused.
  virtual Build build(const rewriter::Recipe& recipe) = 0;

  // Verifies the variant and takes a few times. Nothing without a GPU. Throws VariantFailure.
  virtual std::optional<Screening> screen(const rewriter::Recipe& recipe, const Build& build) = 0;
};

}  // namespace autotune::tuner
