#include "tuner/cli/project/extensions.h"

#include <fmt/format.h>

#include <set>

#include "runtime/toolkit.h"
#include "tuner/cli/project/build.h"
#include "tuner/launch/project_runs.h"
#include "tuner/rebuild/recorded_build.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using rewriter::InputError;

constexpr const char* kOtherWays = "Add -p BUILD_DIR for a compile_commands.json, or --build COMMAND.";

// As find_extensions.py writes it.
json extensions_of(Workspace& workspace, const PythonProcess& process) {
  constexpr Seconds kPatience{600};
  const fs::path scratch = workspace.fresh_path("extensions");
  const Finished run = workspace.run(
      {.words = {process.interpreter, "-B", private_folder() / "find_extensions.py", process.libraries, scratch},
       .environment = {{"PATH", process.path}}},
      kPatience);
  if (!run.succeeded())
    throw InputError(fmt::format("the program's extensions could not be examined:\n{}{}", run.output, kOtherWays));
  return json::parse(read_file(scratch / "found.json"));
}

}  // namespace

void find_extensions(Session& session, Options& options, std::vector<std::string>& notes) {
  session.say("Looking for the extensions that the program loads");
  const Program program{options.program, options.watch, [&](const std::string& line) { session.say(line); }};
  const std::vector<PythonProcess> processes =
      find_python_processes(session.workspace, program, runtime::Toolkit::find().library("cupti"));
  if (processes.empty())
    throw InputError(fmt::format("--all needs the build, since the program is not Python's. {}", kOtherWays));

  std::set<json> commands;
  std::set<std::string> remarks;
  std::set<std::string> examined;
  for (const PythonProcess& process : processes) {
    if (!examined.insert(read_file(process.libraries)).second) continue;
    const json found = extensions_of(session.workspace, process);
    commands.insert(found.at("commands").begin(), found.at("commands").end());
    for (const json& note : found.at("notes")) remarks.insert(note);
  }
  for (const std::string& remark : remarks) session.say(notes.emplace_back(remark));
  if (commands.empty()) {
    throw InputError(fmt::format(
        "the program loads no CUDA extension whose source was found. Those of setup.py, load() and load_inline() are "
        "found if their source folder is still there. {}",
        kOtherWays));
  }
  write_json(session.outputs->drafts() / kProjectBuild / "compile_commands.json", json(commands));
  adopt_commands(session, options);
}

}  // namespace autotune::tuner
