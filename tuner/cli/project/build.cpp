#include "tuner/cli/project/build.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/cli/own_constants.h"
#include "tuner/project/task.h"
#include "tuner/rebuild/recorded_build.h"
#include "tuner/source/build_flags.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;

ProjectFiles files_for(const Options& options) {
  std::vector<std::string> words = split_words(options.project.build_command);
  words.insert(words.end(), options.program.begin(), options.program.end());
  return find_project_files(
      words, {fs::weakly_canonical(fs::absolute(options.out)), fs::weakly_canonical(Workspace::default_parent())});
}

// False if the build has compiled nothing with nvcc.
bool take_commands(Session& session, Options& options, const ProjectCopy& copy) {
  if (write_compile_commands(copy, session.outputs->drafts() / kProjectBuild, options.out / kProjectBuild) == 0)
    return false;
  adopt_commands(session, options);
  return true;
}

// Each place beyond the first is one more copy, and a build may use several cores itself.
std::size_t places_for(const ProjectFiles& files) {
  constexpr std::uintmax_t kMostBytes = std::uintmax_t{1} << 30;
  return std::clamp<std::size_t>(kMostBytes / (files.bytes + 1), 1, std::max<std::size_t>(usable_cores() / 2, 1));
}

void set_best_constants(Session& session, Options& options, ProjectCopy& copy, bool has_gpu,
                        std::vector<std::string>& notes) {
  const Space space = space_of(options.parameters, cuda_units(options, options.source.arch));
  std::vector<std::optional<ProjectCopy>> others(places_for(copy.files()));
  const auto build = [&](std::size_t place, const Configuration& values) {
    if (place > 0 && !others[place])
      others[place].emplace(session.workspace, copy.files(), options.project.build_command);
    ProjectCopy& own = place > 0 ? *others[place] : copy;
    own.build(space.changes_for(values));
    return own.moved({options.program});
  };
  const auto check_original = [&] {
    if (!copy.has_used_build()) throw InputError(fmt::format("--param rebuilds the program, but {}", kUnusedBuild));
  };
  const ParameterResults results = search_constants(
      session, options, space, {.places = others.size(), .build = build, .check_original = check_original}, has_gpu);
  results.write(session.outputs->drafts() / kParameterResults);
  session.interruption.finish_with([&] { session.outputs->publish(kParameterResults); },
                                   "The constants had been searched.");
  session.say(notes.emplace_back(results.verdict()));
  const Configuration& best = results.trials[results.chosen.value_or(0)].values;
  copy.build(space.changes_for(best));
  for (std::size_t index = 0; results.chosen && index < best.size(); ++index) {
    if (best[index] == space.original()[index]) continue;
    options.settings.push_back({options.parameters[index].label, {best[index]}});
    options.typed["set"].push_back(options.parameters[index].label + '=' + best[index]);
  }
}

}  // namespace

void adopt_commands(Session& session, Options& options) {
  const auto whole = session.interruption.hold_off();
  // The old tasks go first, or they could run with the new commands.
  session.outputs->set_aside(kProjectTasks);
  options.project.build = fs::absolute(session.outputs->publish(kProjectBuild));
  options.typed["-p"] = {options.project.build};
}

std::optional<ProjectCopy> build_copy(Session& session, Options& options, bool has_gpu,
                                      std::vector<std::string>& notes) {
  session.say("Building a copy of the project with: " + options.project.build_command);
  std::optional<ProjectCopy> copy;
  std::string failure;
  try {
    copy.emplace(session.workspace, files_for(options), options.project.build_command).build();
  } catch (const CannotBuild& cause) {
    failure = fmt::format("the project cannot be built in a copy, because {}", cause.what());
  }
  if (options.project.build.empty() && !(copy && take_commands(session, options, *copy))) {
    throw InputError(fmt::format(
        "{}\nGive --build a command that compiles your CUDA files from the working folder, or give -p BUILD_DIR for a "
        "compile_commands.json.",
        failure.empty() ? "the build ran nvcc on none of your files" : failure));
  }
  if (failure.empty()) {
    if (!options.parameters.empty()) set_best_constants(session, options, *copy, has_gpu, notes);
    return copy;
  }
  if (!options.parameters.empty()) throw InputError("--param rebuilds the program, but " + failure);
  session.say(notes.emplace_back("No patched program is built or measured: " + failure));
  return std::nullopt;
}

}  // namespace autotune::tuner
