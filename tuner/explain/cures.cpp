// Which variant tested a finding: the one with the fewest steps in which the model no longer sees it. No rewrite has to
// say what it mends.
#include <utility>

#include "rewriter/deadline.h"
#include "rewriter/stable_sort.h"
#include "tuner/explain/explain.h"

namespace autotune::tuner {
namespace {

using rewriter::AccessFigures;
using rewriter::Diagnosis;
using Kind = rewriter::Finding::Kind;

// With more steps, a gain says little about any one fault.
constexpr std::ptrdiff_t kMostSteps = 3;
constexpr std::size_t kMostCandidates = 48;
// For all their diagnoses. A finding whose cure is not found by then has none.
constexpr rewriter::Allowance kAllowance{.steps = 100e6};

bool is_about(const JudgedFinding& finding, const AccessFigures& access) {
  return access.memory == finding.accesses.front().memory &&
         std::ranges::find(finding.sites, access.name, &rewriter::Finding::Site::name) != finding.sites.end();
}

// Over all of the array's accesses, since a step may only move the fault to another line.
double amount_of(const JudgedFinding& finding, const Diagnosis& diagnosis) {
  const bool counts_requests = finding.kind == Kind::kLocalMemory || finding.kind == Kind::kNarrowAccess ||
                               finding.kind == Kind::kAtomicContention || finding.kind == Kind::kRepeatedLoads;
  double amount = 0;
  for (const AccessFigures& access : diagnosis.accesses)
    if (is_about(finding, access)) amount += counts_requests ? access.requests : access.excess();
  return amount;
}

double bytes_used(const JudgedFinding& finding, const Diagnosis& diagnosis) {
  double bytes = 0;
  for (const AccessFigures& access : diagnosis.accesses)
    bytes += is_about(finding, access) ? access.requests * access.used_bytes : 0;
  return bytes;
}

double severity_of(const rewriter::Finding& finding) {
  return finding.accesses.front().units / finding.accesses.front().ideal_units - 1;
}

bool is_cured(const JudgedFinding& finding, const Diagnosis& before, const Diagnosis& after) {
  constexpr double kMostLeft = 0.3;
  // An access that the model has lost sight of is not gone.
  if (finding.accesses.empty() || finding.is_note || after.unfollowed > before.unfollowed) return false;
  // The model does not run a variant's fallback paths, and a layout moves the same bytes as before.
  if (finding.kind == Kind::kBankConflict && bytes_used(finding, after) < 0.75 * bytes_used(finding, before))
    return false;
  if (finding.kind == Kind::kRepeatedLoads) return amount_of(finding, after) <= kMostLeft * amount_of(finding, before);
  if (finding.kind == Kind::kNarrowAccess) return amount_of(finding, after) <= 0.55 * amount_of(finding, before);
  // Nor is a fault whose line only runs less often.
  const bool remains = std::ranges::any_of(after.findings, [&](const rewriter::Finding& each) {
    return each.kind == finding.kind && each.sites.front().where.place == finding.sites.front().where.place &&
           is_about(finding, each.accesses.front()) && severity_of(each) >= kMostLeft * severity_of(finding);
  });
  return !remains && amount_of(finding, after) <= kMostLeft * amount_of(finding, before);
}

std::optional<rewriter::BankSchedule> banks_after(const JudgedFinding& finding, const Diagnosis& after) {
  if (finding.kind != Kind::kBankConflict) return std::nullopt;
  const AccessFigures& before = finding.accesses.front();
  const auto likeness = [&](const AccessFigures& access) {
    return std::tuple(is_about(finding, access), access.operation == before.operation,
                      access.where.place == before.where.place, access.requests * access.units);
  };
  const auto likest = std::ranges::max_element(after.accesses, {}, likeness);
  return likest != after.accesses.end() && is_about(finding, *likest) ? std::optional(likest->worst) : std::nullopt;
}

}  // namespace

void find_cures(const Evidence& evidence, const Candidates& candidates, Explanation& explanation) try {
  const rewriter::Deadline deadline(kAllowance);
  std::vector<Candidates::Entry> entries = candidates.entries;
  std::erase_if(entries, [](const auto& entry) {
    return steps_beyond_conditions(entry.recipe) == 0 || steps_beyond_conditions(entry.recipe) > kMostSteps;
  });
  rewriter::sort_stably(entries, [](const auto& entry) { return steps_beyond_conditions(entry.recipe); });
  entries.resize(std::min(entries.size(), kMostCandidates));

  const auto wants_cure = [](const JudgedFinding& each) {
    return !each.cure && !each.is_note && !each.accesses.empty();
  };
  for (const auto& [recipe, gain] : entries) {
    if (std::ranges::none_of(explanation.findings, wants_cure)) return;
    const Diagnosis after = candidates.diagnose(recipe);
    const auto is_gone = [&](const JudgedFinding& finding) { return is_cured(finding, evidence.diagnosis, after); };
    const int gone = static_cast<int>(std::ranges::count_if(explanation.findings, is_gone));
    for (JudgedFinding& finding : explanation.findings)
      if (!finding.cure && is_gone(finding)) finding.cure = {recipe, gain, banks_after(finding, after), gone - 1};
  }
} catch (const rewriter::OutOfTime&) {
  return;
}

}  // namespace autotune::tuner
