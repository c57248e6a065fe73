#include "tuner/explain/explain.h"

#include <algorithm>
#include <tuple>

#include "rewriter/stable_sort.h"

namespace autotune::tuner {

JudgedFinding& add_finding(const Evidence& evidence, rewriter::Finding::Kind kind, const std::string& message,
                           const std::string& cause, const std::string& advice, Explanation& explanation) {
  const rewriter::Excerpt& where = evidence.diagnosis.kernel;
  const std::string name = where.line.substr(where.column - 1, where.length);
  return explanation.findings.emplace_back(
      JudgedFinding{{.kind = kind, .sites = {{where, name, message}}, .cause = cause, .advice = advice}});
}

Explanation explain(const Evidence& evidence, const Candidates& candidates) {
  const rewriter::Diagnosis& diagnosis = evidence.diagnosis;
  const Counters counters(evidence.counters);
  Explanation explanation{.remarks = diagnosis.remarks,
                          .listings = diagnosis.listings,
                          .accesses = diagnosis.accesses,
                          .totals = totals_of(diagnosis, counters),
                          .occupancy = occupancy_of(evidence.resources, evidence.shape, evidence.arch),
                          .omits_dynamic_shared = !evidence.is_shared_known};
  if (evidence.microseconds) explanation.bound = bound_of(counters, explanation.totals, evidence.microseconds->median);
  for (const rewriter::Finding& found : diagnosis.findings) {
    JudgedFinding& finding = explanation.findings.emplace_back(JudgedFinding{found});
    finding.is_note = finding.kind_name() == "data-dependent";
    if (!finding.is_note) finding.modelled_share = found.waste / diagnosis.work;
  }

  weigh_resources(evidence, explanation);
  if (explanation.bound) weigh_counters(evidence, explanation);
  find_cures(evidence, candidates, explanation);
  for (JudgedFinding& finding : explanation.findings) {
    if (explanation.bound && !finding.is_note) finding.estimated_gain = estimate_gain(finding, evidence, explanation);
    const std::optional<double> gain = finding.measured_gain() ? finding.measured_gain() : finding.estimated_gain;
    if (gain) finding.is_note = *gain < kWorthwhileGain;
  }
  if (explanation.bound && std::ranges::all_of(explanation.findings, &JudgedFinding::is_note))
    weigh_bound(evidence, explanation);
  const auto urgency = [](const JudgedFinding& finding) {
    return std::tuple(!finding.is_note, finding.measured_gain().value_or(finding.estimated_gain.value_or(0)),
                      finding.modelled_share);
  };
  rewriter::sort_stably(explanation.findings, urgency, std::greater());
  return explanation;
}

}  // namespace autotune::tuner
