#include "tuner/source/compile_commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "rewriter/diagnostics.h"
#include "rewriter/project.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;
using rewriter::Language;
using rewriter::ProjectUnit;
using Words = std::vector<std::string>;

struct Command {
  fs::path folder;
  fs::path file;
  Words words;
};

fs::path database_file(const fs::path& database) {
  return fs::is_regular_file(database) || database.extension() == ".json" ? database
                                                                          : database / "compile_commands.json";
}

std::vector<Command> read_commands(const fs::path& database) {
  const fs::path path = database_file(database);
  if (!fs::is_regular_file(path)) {
    throw InputError("there is no " + path.string() + "; CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
  }
  std::vector<Command> commands;
  try {
    for (const nlohmann::json& entry : nlohmann::json::parse(read_file(path))) {
      const fs::path folder = fs::absolute(path).parent_path() / entry.at("directory").get<std::string>();
      commands.push_back(
          {folder, fs::weakly_canonical(folder / entry.at("file").get<std::string>()),
           entry.contains("arguments") ? entry["arguments"].get<Words>() : split_words(entry.at("command"))});
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
  return commands;
}

Language language_of(const Command& command) {
  std::string language = command.file.extension().string().substr(command.file.has_extension() ? 1 : 0);
  for (std::size_t at = 0; at < command.words.size(); ++at) {
    const std::string& word = command.words[at];
    if ((word == "-x" || word == "--x") && at + 1 < command.words.size()) language = command.words[at + 1];
    if (word == "-x=cu" || word == "--x=cu" || word == "-xcuda") language = "cu";
  }
  return language == "cu" || language == "cuda" ? Language::kCuda : language == "c" ? Language::kC : Language::kCpp;
}

// CMake puts the objects of each program and library in a folder of their own, CMakeFiles/NAME.dir.
std::string target_of(const Command& command) {
  const auto flag = std::ranges::find(command.words, "-o");
  if (command.words.end() - flag < 2) return {};
  const std::string object = (command.folder / flag[1]).lexically_normal();
  const std::size_t end = object.find(".dir/", object.find("/CMakeFiles/"));
  return end == std::string::npos ? "" : object.substr(0, end) + ".dir";
}

// The database has no link commands. CMake's generators keep them in these files.
bool has_export_list(const fs::path& links) {
  const std::string text = fs::is_regular_file(links) ? read_file(links) : "";
  return text.find("version-script") != std::string::npos;
}

// A unit whose flags cannot be read has an error, which matters only if it is the one to tune.
struct Reading {
  BuildFlags flags;
  ProjectUnit unit;
};

Reading read_command(const Command& command) {
  Reading reading{{.source = {.file = command.file}},
                  {.language = language_of(command), .target = target_of(command), .hides_kernels_only = true}};
  auto& [flags, unit] = reading;
  try {
    read_nvcc_flags(command.words, command.folder, flags, unit);
  } catch (const InputError& error) {
    unit.error = error.what();
  }
  unit.source = flags.source;
  unit.system_dirs = flags.extra.system_dirs;
  for (const Words* words : {&flags.extra.code_generation, &flags.extra.nvcc_only, &flags.extra.whole_files})
    unit.nvcc_flags.insert(unit.nvcc_flags.end(), words->begin(), words->end());
  return reading;
}

// Each has the project in its flags.
std::vector<Reading> read_database(const fs::path& database) {
  std::vector<Reading> readings;
  const auto project = std::make_shared<rewriter::Project>();
  std::map<fs::path, bool> export_lists;
  for (const Command& command : read_commands(database)) {
    auto& [flags, unit] = readings.emplace_back(read_command(command));
    if (unit.is_position_independent) {
      for (const fs::path& links : {command.folder / "build.ninja", fs::path(unit.target) / "link.txt"}) {
        if (!export_lists.contains(links)) export_lists[links] = has_export_list(links);
        unit.has_export_list |= export_lists[links];
      }
    }
    project->units.push_back(unit);
    flags.source.project = project;
  }
  return readings;
}

}  // namespace

BuildFlags read_compile_commands(const fs::path& database, const fs::path& file) {
  const fs::path wanted = fs::weakly_canonical(fs::absolute(file));
  for (const Reading& reading : read_database(database)) {
    if (reading.unit.source.file != wanted) continue;
    if (!reading.unit.error.empty()) throw InputError(reading.unit.error);
    return reading.flags;
  }
  throw InputError(fmt::format("{} has no command for {}. For a kernel in a header, name a file that includes it.",
                               database_file(database).string(), file.string()));
}

std::vector<BuildUnit> list_units(const fs::path& database) {
  std::vector<BuildUnit> units;
  for (const Reading& reading : read_database(database))
    units.push_back({reading.unit.language == Language::kCuda, reading.flags, reading.unit.error});
  return units;
}

}  // namespace autotune::tuner
