#include "tuner/report/explanation_json.h"

#include "tuner/report/wording.h"

namespace autotune::tuner {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json at(const rewriter::Excerpt& where, const Json& rest) {
  Json json{{"file", where.place.file}, {"line", where.place.line}, {"column", where.column}};
  json.update(rest);
  return json;
}

Json json_of(const Requests& requests) {
  return {{"requests", requests.count}, {"units", requests.units}, {"ideal_units", requests.ideal_units}};
}

}  // namespace

Json findings_json(const Explanation& explanation) {
  Json array = Json::array();
  int rank = 0;
  for (const JudgedFinding& finding : explanation.findings) {
    ++rank;
    for (const rewriter::Finding::Site& site : finding.sites) {
      array.push_back(
          at(site.where, {{"kind", finding.kind_name()},
                          {"name", site.name},
                          {"message", site.message},
                          {"rank", rank},
                          {"severity", finding.is_note ? "note" : "warning"},
                          {"cause", finding.cause},
                          {"advice", finding.advice},
                          {"evidence", or_null(finding.evidence)},
                          {"recipe", or_null(finding.cure ? rewriter::to_string(finding.cure->recipe) : "")},
                          {"measured_gain", or_null(finding.measured_gain())},
                          {"estimated_gain", or_null(finding.estimated_gain)},
                          {"modelled_share", or_null(finding.modelled_share)}}));
    }
  }
  return array;
}

Json diagnosis_json(const Explanation& explanation) {
  Json json{{"bound", nullptr},
            {"occupancy", nullptr},
            {"traffic", Json::array()},
            {"accesses", Json::array()},
            {"remarks", Json::array()}};
  if (const std::optional<Bound>& bound = explanation.bound) {
    json["bound"] = {{"busiest", bound->busiest.counter},
                     {"percent", bound->percent},
                     {"at_memory_limit", bound->is_at_memory_limit},
                     {"message", bound->text}};
  }
  if (const std::optional<Occupancy>& occupancy = explanation.occupancy)
    json["occupancy"] = {
        {"percent", occupancy->percent()}, {"warps", occupancy->warps}, {"limit", or_null(occupancy->limit)}};
  for (const Total& total : explanation.totals) {
    json["traffic"].push_back({{"memory", name_of(total.memory)},
                               {"operation", noun_for(total.operation)},
                               {"modelled", json_of(total.modelled)},
                               {"measured", total.measured ? json_of(*total.measured) : Json()}});
  }
  for (const rewriter::AccessFigures& access : explanation.accesses) {
    json["accesses"].push_back(at(access.where, {{"name", access.name},
                                                 {"memory", name_of(access.memory)},
                                                 {"operation", noun_for(access.operation)},
                                                 {"bytes", access.width},
                                                 {"requests", access.requests},
                                                 {"units", access.is_open ? Json() : Json(access.units)},
                                                 {"ideal_units", access.ideal_units}}));
  }
  for (const rewriter::Remark& remark : explanation.remarks)
    json["remarks"].push_back(at(remark.where, {{"message", remark.message}}));
  return json;
}

}  // namespace autotune::tuner
