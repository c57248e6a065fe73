#include "tuner/parameters/results.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/stable_sort.h"
#include "tuner/report/wording.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

using Json = nlohmann::ordered_json;
using Verdict = ConfigurationTrial::Verdict;

const char* invalidity_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kNotBuilt: return "compile";
    case Verdict::kFails: return "runtime";
    case Verdict::kHangs: return "timeout";
    case Verdict::kDiffers: return "correctness";
    default: return "correct";
  }
}

Json json_of(const ConfigurationTrial& trial, const std::vector<Parameter>& parameters) {
  Json configuration = Json::object();
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const Json plain = Json::parse(trial.values[index], nullptr, false);
    configuration[parameters[index].label] =
        plain.is_number() || plain.is_boolean() ? plain : Json(trial.values[index]);
  }
  Json runtimes = Json::array();
  for (const double microseconds : trial.outcome.totals) runtimes.push_back(microseconds / 1000);
  Json json{{"configuration", configuration},
            {"times", {{"compilation_time", 1000 * trial.build_time.count()}, {"runtimes", runtimes}}},
            {"invalidity", invalidity_of(trial.verdict)},
            {"correctness", trial.verdict == Verdict::kCorrect ? 1 : 0},
            {"objectives", {"time"}},
            {"measurements", Json::array()}};
  if (trial.verdict == Verdict::kCorrect)
    json["measurements"].push_back({{"name", "time"}, {"value", trial.outcome.total() / 1000}, {"unit", "ms"}});
  if (!trial.detail.empty()) json["detail"] = trial.detail;
  return json;
}

}  // namespace

std::vector<std::size_t> ParameterResults::ranked() const {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < trials.size(); ++index)
    if (trials[index].verdict == Verdict::kCorrect) indices.push_back(index);
  rewriter::sort_stably(indices, [&](std::size_t index) { return trials[index].outcome.total(); });
  return indices;
}

double ParameterResults::gain_of(std::size_t trial) const {
  return trials.front().outcome.total() / trials[trial].outcome.total();
}

std::string ParameterResults::describe(const Configuration& values) const {
  std::vector<std::string> words;
  words.reserve(values.size());
  for (std::size_t index = 0; index < values.size(); ++index)
    words.push_back(parameters[index].label + '=' + values[index]);
  return fmt::format("{}", fmt::join(words, " "));
}

std::string ParameterResults::verdict() const {
  const auto dropped =
      std::ranges::count_if(trials, [](const ConfigurationTrial& each) { return !each.detail.empty(); });
  const std::string tried = fmt::format("Of {} other configurations, {} were tried and {} of those dropped.",
                                        configurations, trials.size() - 1, dropped);
  const ConfigurationTrial& original = trials.front();
  if (original.verdict != Verdict::kCorrect) return "The constants stay, since nothing was run. " + tried;
  if (!chosen)
    return fmt::format("The constants stay {}: none were clearly faster. {}", describe(original.values), tried);
  return fmt::format(
      "With {} in place of {}, the program's kernels take {:.3f} ms in place of {:.3f} ms, or are {:.2f}x faster, and "
      "it "
      "copies the same results back. {}",
      describe(trials[*chosen].values), describe(original.values), trials[*chosen].outcome.total() / 1000,
      original.outcome.total() / 1000, gain_of(*chosen), tried);
}

Table ParameterResults::table() const {
  constexpr std::size_t kMostRows = 5;
  Table table{.header = {"Constants", "dropped because", "ms", "speed-up"}, .text_columns = 2};
  for (const std::size_t index : ranked()) {
    if (table.rows.size() >= kMostRows && index != 0) continue;
    table.rows.push_back({describe(trials[index].values), "",
                          fmt::format("{:.3f}", trials[index].outcome.total() / 1000),
                          fmt::format("{:.2f}x", gain_of(index))});
  }
  for (const std::size_t most = table.rows.size() + kMostRows; const ConfigurationTrial& trial : trials)
    if (!trial.detail.empty() && table.rows.size() < most)
      table.rows.push_back({describe(trial.values), trial.detail, "", ""});
  if (table.rows.size() < trials.size() && trials.front().verdict == Verdict::kCorrect)
    table.legend = fmt::format("{} has them all.", kParameterResults);
  return table;
}

void ParameterResults::write(const std::filesystem::path& file) const {
  Json results = Json::array();
  // The format has no word for one that was only built.
  for (const ConfigurationTrial& trial : trials)
    if (trial.verdict != Verdict::kCompiled) results.push_back(json_of(trial, parameters));
  write_json(file,
             Json{{"schema_version", "1.0.0"}, {"metadata", {{"timeunit", "milliseconds"}}}, {"results", results}});
}

}  // namespace autotune::tuner
