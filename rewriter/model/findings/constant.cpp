// Constant reads at different addresses.
#include <fmt/format.h>

#include "rewriter/model/findings/findings.h"

namespace autotune::rewriter {

void judge_constant(const AccessLoad& load, Findings& findings) {
  constexpr double kNotableAddresses = 1.5;
  const AccessFigures& figures = load.figures;
  if (figures.units < kNotableAddresses) return;
  const std::string worst = load.worst_ratio > 1.1 * figures.units
                                ? fmt::format(" on average, and up to {}", ratio_text(load.worst_ratio))
                                : "";
  findings.add(
      Finding::Kind::kConstantDivergence, load, load.work(),
      {figures.is_open
           ? fmt::format("lanes may read different addresses of the constant '{}': {}", figures.name, load.unknown)
           : fmt::format("a warp reads {} different addresses of the constant '{}'{}", ratio_text(figures.units),
                         figures.name, worst),
       "Constant memory serves a warp one address at a time. A read is repeated for each different address, so it can "
       "serialise 32-fold with no shared memory and no branch.",
       "Copy the table to shared memory at the start of the block, or keep it in global memory."});
}

}  // namespace autotune::rewriter
