#include "tuner/report/output_files.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tuner/cache/digest.h"
#include "tuner/launch/symbols.h"
#include "tuner/measure/finals/caveats.h"
#include "tuner/report/explanation_json.h"
#include "tuner/report/page/page.h"
#include "tuner/system/files.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;

Json json_of(const Dim3& dim) { return {dim.x, dim.y, dim.z}; }

Json json_of(const runtime::Estimate& estimate) {
  return {{"median", estimate.median}, {"low", estimate.low}, {"high", estimate.high}, {"samples", estimate.samples}};
}

Json json_of(const Resources& resources) {
  return {{"registers", resources.registers},
          {"shared_bytes", resources.shared_bytes},
          {"stack_bytes", resources.stack_bytes},
          {"spill_bytes", resources.spill_bytes}};
}

Json json_of(const rewriter::Refusal& refusal) {
  return {{"rewrite", refusal.rewrite},
          {"file", refusal.place.file},
          {"line", refusal.place.line},
          {"reason", refusal.reason}};
}

Json json_of(const TriedVariant& variant) {
  Json json{{"recipe", rewriter::to_string(variant.recipe)}, {"status", to_string(variant.status)}};
  if (!variant.detail.empty()) json["detail"] = variant.detail;
  if (!variant.reason.empty()) json["reason"] = variant.reason;
  if (variant.resources) {
    json["resources"] = json_of(*variant.resources);
    json["modelled_cost"] = variant.modelled_cost;
  }
  if (variant.microseconds) {
    json["match"] = to_string(variant.match);
    json["microseconds"] = json_of(*variant.microseconds);
  }
  return json;
}

Json json_of(const Finalist& finalist) {
  Json json{{"recipe", rewriter::to_string(finalist.whole_recipe())},
            {"variant", rewriter::to_string(finalist.recipe)},
            {"diff", finalist.guarded() ? "guarded" : "in-place"},
            {"diff_lines", finalist.diff.changed_lines},
            {"diff_base", finalist.diff.base.string()},
            {"machine_code", digest(machine_code(finalist.binary.cubin, finalist.binary.kernel))},
            {"resources", json_of(finalist.resources)}};
  if (!finalist.patch.launcher_to_call.empty()) json["launcher_to_call"] = finalist.patch.launcher_to_call;
  if (!finalist.why_guarded.empty()) json["why_guarded"] = finalist.why_guarded;
  if (!finalist.boundary_text.empty()) json["boundary"] = finalist.boundary_text;
  for (const auto& [launch, is_repeated, speedup] : finalist.other_launches)
    json["other_launches"].push_back({{"launch", launch}, {"repeated", is_repeated}, {"speedup", speedup}});
  if (const auto& confirmation = finalist.confirmation) {
    json["match"] = to_string(confirmation->match);
    if (const auto& errors = confirmation->errors)
      json["error_ulps"] = {{"original", errors->original}, {"tuned", errors->tuned}};
    json["l2"] = confirmation->warm_l2 ? "warm" : "cold";
    for (const auto& [check, path] : confirmation->paths) json["paths"][check] = to_string(path);
    json["original_microseconds"] = json_of(confirmation->original_microseconds);
    json["microseconds"] = json_of(confirmation->microseconds);
    json["speedup"] = json_of(confirmation->speedup);
  }
  return json;
}

Json json_of(const StepShare& step) {
  return {{"step", rewriter::to_string({step.step})},
          {"gain", step.gain ? Json(*step.gain) : Json()},
          {"share", step.share ? Json(*step.share) : Json()}};
}

Json json_of(const ReorderingGain& gain) {
  return {{"recipe", rewriter::to_string(gain.recipe)}, {"speedup", gain.speedup ? Json(*gain.speedup) : Json()}};
}

Json json_of(const std::vector<Counter>& counters) {
  Json json;
  for (const Counter& counter : counters) json[counter.name] = counter.value;
  return json;
}

template <class Items>
Json array_of(const Items& items) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(json_of(item));
  return array;
}

Json checks_of(const Report& report) {
  Json array = Json::array();
  for (const auto& [inputs, doubt] : report.checks) {
    array.push_back({{"inputs", inputs}, {"doubt", doubt.empty() ? Json() : Json(doubt)}});
  }
  return array;
}

Json passed_over_in(const Report& report) {
  Json array = Json::array();
  for (const std::size_t index : report.passed_over) {
    Json json = json_of(report.finalists[index]);
    json["file"] = kPassedOverDiffs.at(array.size());
    array.push_back(std::move(json));
  }
  return array;
}

Json json_of(const Withheld& withheld) {
  return {{"recipe", rewriter::to_string(withheld.recipe)}, {"speedup", withheld.speedup}, {"reason", withheld.reason}};
}

Json parameters_in(const Report& report) {
  if (!report.parameters_diff) return {};
  const ParameterResults& results = *report.parameters;
  Json values = Json::object();
  for (std::size_t index = 0; const std::string& value : results.trials[*results.chosen].values)
    values[results.parameters[index++].label] = value;
  return {{"values", values},
          {"speedup", results.gain_of(*results.chosen)},
          {"diff_base", report.parameters_diff->base.string()}};
}

Json suggestions_in(const Report& report) {
  Json array = Json::array();
  for (const rewriter::Constant& each : report.suggested_parameters)
    array.push_back({{"name", each.name}, {"value", each.value}, {"file", each.file.string()}, {"line", each.line}});
  return array;
}

Json stages_of(const Report& report) {
  Json object = Json::object();
  for (const auto& [stage, seconds] : report.stages) object[stage] = seconds;
  return object;
}

Json shipped_in(const rewriter::VariantsHeader& header) {
  Json array = Json::array();
  for (const rewriter::Recipe& recipe : header.finalists) array.push_back(rewriter::to_string(recipe));
  return array;
}

Json json_of(const Report& report) {
  return {{"format", kFormat},
          {"entry", report.entry},
          {"outcome", report.outcome()},
          {"file", report.file.string()},
          {"arch", report.arch},
          {"gpu", report.gpu ? Json(*report.gpu) : Json()},
          {"launch",
           {{"source", report.launch_source},
            {"grid", json_of(report.launch.grid)},
            {"block", json_of(report.launch.block)},
            {"shared_bytes", report.launch.shared_bytes}}},
          {"best", report.chosen ? json_of(*report.choice()) : Json()},
          {"best_in_place", report.in_place ? json_of(report.finalists[*report.in_place]) : Json()},
          {"passed_over", passed_over_in(report)},
          {"withheld", report.withheld ? json_of(*report.withheld) : Json()},
          {"parameters", parameters_in(report)},
          {"suggested_parameters", suggestions_in(report)},
          {"steps", array_of(report.shares)},
          {"with_reorder", report.reordering_gain ? json_of(*report.reordering_gain) : Json()},
          {"counters", {{"before", json_of(report.counters_before)}, {"after", json_of(report.counters_after)}}},
          {"confirmed_on", report.confirms_on_slice ? "slice" : "file"},
          {"checks", checks_of(report)},
          {"notes", report.notes},
          {"explain_only", report.explains_only},
          {"original_microseconds", report.original_microseconds ? json_of(*report.original_microseconds) : Json()},
          {"findings", findings_json(report.explanation)},
          {"diagnosis", diagnosis_json(report.explanation)},
          {"finalists", array_of(report.finalists)},
          {"shipped", shipped_in(report.header)},
          {"variants", array_of(report.search.variants)},
          {"refusals", array_of(report.search.refusals)},
          {"budget_exhausted", report.search.out_of_time},
          {"seconds", report.seconds},
          {"stage_seconds", stages_of(report)}};
}

}  // namespace

std::string with_checksum(const std::string& header) {
  std::string bare = header;
  std::erase(bare, '\r');
  return fmt::format("{}// Checksum: {}\n", header, digest(bare));
}

bool has_its_checksum(std::string header) {
  std::erase(header, '\r');  // git may have changed the line ends
  return with_checksum(header.substr(0, header.rfind("// Checksum: "))) == header;
}

void write_outputs(const Report& report, const fs::path& folder) {
  write_json(folder / kReport, json_of(report));
  write_file(folder / kPage, page_of(report));
  if (report.explains_only) return;
  if (!report.gpu) write_file(folder / kBestDiff, "");
  write_file(diff_file(report, folder), report.diff() != nullptr ? report.diff()->text : "");
  if (report.parameters) report.parameters->write(folder / kParameterResults);
  if (report.in_place) write_file(folder / kInPlaceDiff, report.finalists[*report.in_place].diff.text);
  for (std::size_t rank = 0; rank < report.passed_over.size(); ++rank)
    write_file(folder / kPassedOverDiffs.at(rank), report.finalists[report.passed_over[rank]].diff.text);
  write_file(folder / kVariants, with_checksum(report.header.text));
}

fs::path diff_file(const Report& report, const fs::path& folder) {
  return folder / (report.gpu ? kBestDiff : kUnmeasuredDiff);
}

}  // namespace autotune::tuner
