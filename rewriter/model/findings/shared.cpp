// Bank conflicts.
#include <fmt/format.h>

#include "rewriter/model/findings/findings.h"
#include "rewriter/model/traffic.h"

namespace autotune::rewriter {
namespace {

constexpr double kNotableConflict = 1.5;
constexpr const char* kBanksInBrief =
    "Shared memory has 32 banks, and each serves one 4-byte word at a time. Lanes that want different words of one "
    "bank take turns, called wavefronts, though no branch diverges.";

std::string advice_for(const AccessLoad& load, bool varies) {
  if (varies) {
    return "The distance between lanes changes as the kernel runs. Let neighbouring lanes use neighbouring elements, "
           "or swizzle the index.";
  }
  if (load.access->subscripts.size() > 1) {
    return fmt::format(
        "Pad or swizzle the rows of '{}', so that a column spreads over the banks, or exchange its indices.",
        load.figures.name);
  }
  return "Let neighbouring lanes use neighbouring elements, or elements that are an odd number apart.";
}

}  // namespace

void judge_shared(const AccessLoad& load, Findings& findings) {
  const AccessFigures& figures = load.figures;
  if (figures.is_open) {
    return findings.add(Finding::Kind::kBankConflict, load, figures.excess(),
                        {fmt::format("'{}' may have bank conflicts: {}", figures.name, load.unknown), kBanksInBrief,
                         "If the values allow it, arrange that a warp's lanes use different banks, or the same word."});
  }
  const double degree = figures.units / figures.ideal_units;
  if (degree < kNotableConflict) return;

  const bool varies = load.worst_ratio > 1.1 * degree;
  std::string message = varies ? fmt::format("bank conflict on '{}', {}-way on average and {}-way at worst",
                                             figures.name, ratio_text(degree), ratio_text(load.worst_ratio))
                               : fmt::format("{}-way bank conflict on '{}'", ratio_text(degree), figures.name);
  if (load.lane_step && *load.lane_step % kBankBytes == 0) {
    message +=
        fmt::format("{} neighbouring lanes are {} words apart", varies ? ", when" : ":", *load.lane_step / kBankBytes);
  }
  findings.add(Finding::Kind::kBankConflict, load, figures.excess(),
               {message,
                fmt::format("{} This {} takes {} wavefronts where {} would do.", kBanksInBrief,
                            noun_for(figures.operation), ratio_text(figures.units), ratio_text(figures.ideal_units)),
                advice_for(load, varies)});
}

}  // namespace autotune::rewriter
