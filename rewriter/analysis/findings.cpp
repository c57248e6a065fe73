#include "rewriter/analysis/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace autotune::rewriter {
namespace {

// Units over the ideal, from which a fault is worth naming.
constexpr double kNotableConflict = 1.5;
constexpr double kNotableScatter = 2.5;
// An access that runs less often than this share of the most frequent one is no finding.
constexpr double kRare = 0.01;

bool is_streaming(const Analysis& analysis) {
  return analysis.loops.empty() && std::ranges::none_of(analysis.accesses, [](const Access& access) {
           return access.space == Space::kShared || access.is_atomic;
         });
}

std::optional<Finding> judge(const Traffic& traffic, const Analysis& analysis) {
  const Access& access = *traffic.access;
  const auto finding = [&](const char* kind, const std::string& message) {
    return Finding{kind, access.line.place(), name_of(access), message};
  };
  const bool is_irregular = (access.address.dependence().axes & Dependence::kIrregular) != 0;
  const double per_request = traffic.units / traffic.requests;
  const double ideal = traffic.ideal_units / traffic.requests;
  switch (access.space) {
    case Space::kLocal:
      if (is_fixed_by_unrolling(access.address, analysis)) break;
      return finding("local-memory", "its index is not known at compile time, so the array cannot be in registers");
    case Space::kConstant:
      if (traffic.excess() < kNotableConflict) break;
      return finding("constant-divergence",
                     is_irregular ? "each lane reads its own address, and constant memory serves one at a time"
                                  : fmt::format("a warp reads {:.0f} addresses, one at a time", per_request));
    case Space::kShared:
      if (is_irregular || traffic.excess() < kNotableConflict) break;
      return finding("bank-conflict", fmt::format("{:.3g}-way bank conflict", traffic.excess()));
    default:
      if (is_irregular) break;
      if (traffic.excess() >= kNotableScatter)
        return finding("uncoalesced",
                       fmt::format("{:.3g} sectors per request where {:.3g} would do", per_request, ideal));
      const bool is_per_thread = (access.address.dependence().axes & Dependence::kThreads) != 0;
      if (is_per_thread && access.type->bytes <= 4 && traffic.excess() < kNotableConflict && is_streaming(analysis))
        return finding("narrow-access",
                       fmt::format("each thread moves {} bytes, and could move 16", access.type->bytes));
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> find_faults(const Analysis& analysis, const ModelLaunch& launch) {
  std::vector<Traffic> all = model_traffic(analysis, launch, {});
  if (all.empty()) return {};
  const double busiest = std::ranges::max(all, {}, &Traffic::requests).requests;
  std::ranges::sort(all, {}, [](const Traffic& each) { return std::pair(-each.units, each.access); });

  std::vector<Finding> findings;
  for (const Traffic& traffic : all) {
    if (traffic.requests < kRare * busiest) continue;
    const std::optional<Finding> found = judge(traffic, analysis);
    const auto is_same = [&](const Finding& other) {
      return other.kind == found->kind && other.place == found->place && other.name == found->name;
    };
    if (found && std::ranges::none_of(findings, is_same)) findings.push_back(*found);
  }
  return findings;
}

}  // namespace autotune::rewriter
