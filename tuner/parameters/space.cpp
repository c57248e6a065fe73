#include "tuner/parameters/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "rewriter/project.h"
#include "tuner/report/text.h"
#include "tuner/source/earlier_tuning.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::Constant;
using rewriter::InputError;

constexpr double kMostConfigurations = 1e6;

bool is_meant(const Constant& constant, const Parameter& parameter) {
  if (constant.name != parameter.name()) return false;
  if (parameter.label == constant.name) return true;
  const std::string place = parameter.label.substr(constant.name.size() + 1);
  const std::size_t colon = place.rfind(':');
  return constant.line == std::stoi(place.substr(colon + 1)) &&
         (colon == std::string::npos || constant.file.string().ends_with('/' + place.substr(0, colon)) ||
          constant.file == fs::weakly_canonical(fs::absolute(place.substr(0, colon))));
}

void require_no_flag(const std::string& name, const rewriter::SourceOptions& source) {
  for (const std::string& define : source.defines) {
    if (define.substr(0, define.find('=')) != name) continue;
    throw InputError(
        fmt::format("{0} comes from the flag -D{1}, which a diff cannot edit. Take the flag out, and define {0} in the "
                    "source",
                    name, define));
  }
}

std::vector<Constant> definitions_of(const Parameter& parameter, std::vector<Constant> constants) {
  std::erase_if(constants, [&](const Constant& each) { return !is_meant(each, parameter); });
  if (constants.empty()) {
    throw InputError(
        fmt::format("your files have no macro, constant or default template argument {}", parameter.label));
  }
  if (std::ranges::count(constants, constants.front().value, &Constant::value) == std::ssize(constants))
    return constants;
  std::vector<std::string> labels;
  labels.reserve(constants.size());
  for (const Constant& each : constants)
    labels.push_back(
        fmt::format("{}@{} is {}", each.name, describe(rewriter::Place{each.file, each.line}), each.value));
  throw InputError(fmt::format("{} has several values. Give --param the one that you mean: {}", parameter.label,
                               fmt::join(labels, ", and ")));
}

}  // namespace

Space::Space(std::vector<Parameter> parameters, const rewriter::SourceOptions& source, rewriter::BuildTexts build)
    : parameters_(std::move(parameters)), build_(std::move(build)) {
  if (const std::vector<rewriter::Tuning> tunings = rewriter::find_tunings(build_.texts); !tunings.empty()) {
    throw InputError(
        fmt::format("{} is tuned for the constants as they are. Take that out with --revert before --param",
                    tunings.front().entry));
  }
  const std::vector<Constant> constants = rewriter::find_constants(build_.texts);
  std::set<std::pair<fs::path, std::size_t>> taken;
  double size = 1;
  for (const Parameter& parameter : parameters_) {
    require_no_flag(parameter.name(), source);
    for (const rewriter::ProjectUnit& unit : source.project ? source.project->units : decltype(source.project->units)())
      require_no_flag(parameter.name(), unit.source);
    for (const Constant& each : definitions_.emplace_back(definitions_of(parameter, constants)))
      if (!taken.emplace(each.file, each.begin).second) throw InputError("--param names " + each.name + " twice");
    size *= static_cast<double>(parameter.values.size());
  }
  if (size > kMostConfigurations)
    throw InputError(fmt::format("--param gives {:.0f} configurations, and the limit is a million", size));
}

Configuration Space::original() const {
  Configuration values;
  for (const std::vector<Constant>& definitions : definitions_) values.push_back(definitions.front().value);
  return values;
}

std::vector<Configuration> Space::all() const {
  std::vector<Configuration> all(1);
  for (const Parameter& parameter : parameters_) {
    for (const Configuration& start : std::exchange(all, {}))
      for (const std::string& value : parameter.values) all.emplace_back(start).push_back(value);
  }
  return all;
}

std::vector<rewriter::FileChange> Space::changes_for(const Configuration& configuration) const {
  std::map<std::pair<fs::path, std::size_t>, std::pair<std::size_t, std::string>, std::greater<>> from_last;
  for (std::size_t index = 0; index < definitions_.size(); ++index)
    for (const Constant& each : definitions_[index])
      from_last[{each.file, each.begin}] = {each.value.size(), configuration[index]};
  rewriter::Texts texts;
  for (const auto& [place, edit] : from_last)
    texts.try_emplace(place.first, build_.texts.at(place.first))
        .first->second.replace(place.second, edit.first, edit.second);
  return changes_between(build_.texts, texts);
}

rewriter::SourceOptions Space::configured(rewriter::SourceOptions source, const Configuration& configuration) const {
  for (const fs::path& file : build_.units.at(fs::weakly_canonical(fs::absolute(source.file))))
    source.overlay[file] = build_.texts.at(file);
  for (const rewriter::FileChange& change : changes_for(configuration)) source.overlay[change.path] = change.after;
  return source;
}

}  // namespace autotune::tuner
