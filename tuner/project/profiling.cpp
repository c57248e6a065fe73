#include "tuner/project/profiling.h"

#include <algorithm>
#include <set>

#include "tuner/launch/capture.h"
#include "tuner/launch/program_time.h"
#include "tuner/launch/project_runs.h"
#include "tuner/launch/spec/spec_completion.h"
#include "tuner/launch/symbols.h"
#include "tuner/project/targets.h"
#include "tuner/system/private_files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

ProfiledKernel from_source(const KernelDefinition& definition) {
  return {definition.info->name, definition.info->signature, definition.units.front()->file()};
}

// Only a program that the build made can be out of date with it.
std::optional<std::string> newer_than_program(const Options& options, const std::vector<ProfiledKernel>& kernels,
                                              const std::map<std::string, FileDigests>& sources) {
  const fs::path& build = options.project.build;
  const fs::path program = fs::weakly_canonical(fs::absolute(options.program.front()));
  const fs::path within =
      program.lexically_relative(fs::canonical(fs::is_directory(build) ? build : build.parent_path()));
  if (!fs::is_regular_file(program) || *within.begin() == "..") return std::nullopt;
  for (const ProfiledKernel& kernel : kernels) {
    if (kernel.unit.empty()) continue;
    for (const auto& [file, digest] : sources.at(kernel.unit)) {
      std::error_code gone;
      if (fs::last_write_time(file, gone) > fs::last_write_time(program)) return file;
    }
  }
  return std::nullopt;
}

class Profiler {
 public:
  Profiler(Workspace& workspace, const Cache& cache, const Options& options, const std::vector<CudaUnit>& units,
           const fs::path& destination, const Program& program)
      : workspace_(workspace),
        options_(options),
        destination_(destination),
        program_(program),
        definitions_(definitions_in(units)),
        request_{targets_for(workspace, cache, definitions_, destination),
                 runtime::Toolkit{units.front().flags.source.cuda_root}.library("cupti")} {
    profile_.remember_sources(units);
  }

  Profile run() && {
    ProgramTimes times = time_and_record(workspace_, program_, request_);
    profile_.notes = std::move(times.notes);
    for (const KernelTime& time : times.kernels) {
      ProfiledKernel kernel = time.target == Execution::kNoTarget ? unknown(time.mangled) : known(time.target);
      kernel.launches = time.launches;
      kernel.microseconds = time.microseconds;
      profile_.kernels.push_back(std::move(kernel));
    }
    profile_.pass_over_negligible(options_.project.least_percent);
    profile_.name_folders();
    if (const auto file = newer_than_program(options_, profile_.kernels, profile_.sources);
        file && program_.folder.empty())
      profile_.notes.push_back(*file +
                               " is newer than the program. Rebuild it, or the launches may not fit the source.");

    for (std::size_t rank = 0; rank < times.kernels.size(); ++rank) {
      if (const KernelTime& time = times.kernels[rank]; profile_.kernels[rank].passed_over.empty())
        chosen_[time.target] = {&profile_.kernels[rank], choose_launches(time.recordable), &time.recordable};
    }
    record_later_launches(times.end);
    for (const auto& [target, choice] : chosen_) keep(request_.targets[target].request, choice);
    return std::move(profile_);
  }

 private:
  struct Choice {
    const ProfiledKernel* kernel = nullptr;
    std::vector<std::size_t> launches;
    const std::vector<TimedLaunch>* census = nullptr;
  };

  ProfiledKernel unknown(const std::string& mangled) const {
    std::set<std::string> places;
    for (const KernelDefinition& definition : definitions_)
      if (has_name(mangled, definition.info->signature)) places.insert(definition.place());
    return {.name = demangle(mangled),
            .signature = demangle(mangled),
            .passed_over = places.empty() ? kNoSource : kNotCapturable,
            .reason = places.empty() ? "none of the build's own files defines it, as with a library's kernel"
                                     : fmt::format("the launches do not show which of {} it is. Tune it with --entry",
                                                   fmt::join(places, " and "))};
  }

  ProfiledKernel known(std::size_t target) const {
    ProfiledKernel kernel = from_source(definitions_[target]);
    const CaptureRequest& request = request_.targets[target].request;
    if (holds_capture(request.folder_of(1))) return kernel;
    const fs::path obstacle = obstacle_file(request.destination);
    kernel.passed_over = kNotCapturable;
    kernel.reason = fs::exists(obstacle) ? read_file(obstacle)
                                         : "it is launched only by a kernel, or in a conditional node of a graph";
    return kernel;
  }

  void record_later_launches(const ProgramEnd& first) {
    bool is_needed = false;
    for (std::size_t target = 0; target < request_.targets.size(); ++target) {
      CaptureRequest& request = request_.targets[target].request;
      request.launches = chosen_.contains(target) ? chosen_[target].launches : std::vector<std::size_t>();
      std::erase(request.launches, 1);
      std::ranges::sort(request.launches);
      is_needed |= !request.launches.empty();
      if (!chosen_.contains(target)) fs::remove_all(request.destination);
    }
    if (!is_needed) return;
    if (first.cause == ProgramEnd::kCtrlC) {
      why_missed_ = "after Ctrl-C the program is not run again";
      return;
    }
    const ProgramEnd end = record_again(workspace_, program_, request_, first);
    if (end.cause != ProgramEnd::kByItself) profile_.notes.push_back(end.warning());
  }

  void keep(const CaptureRequest& request, const Choice& choice) {
    const fs::path folder = destination_ / choice.kernel->folder;
    fs::rename(request.destination, folder);
    AnnotatedSpec annotated;
    for (const std::size_t number : choice.launches) {
      const fs::path launch = folder / request.folder_of(number).filename();
      if (holds_capture(launch)) {
        if (annotated.spec.captures.empty()) save_program_time(*choice.census, number, launch);
        annotated.spec.captures.push_back(launch);
        continue;
      }
      fs::remove_all(launch);
      profile_.notes.push_back(
          fmt::format("Launch {} of {} was not captured on a second run: {}", number, choice.kernel->name,
                      fs::exists(obstacle_file(folder)) ? read_file(obstacle_file(folder)) : why_missed_));
    }
    if (annotated.spec.captures.empty()) annotated.spec.captures = {folder / request.folder_of(1).filename()};
    write_private_file(folder / kLaunchFile, to_toml(annotated, {.name = choice.kernel->name}, folder));
  }

  Workspace& workspace_;
  const Options& options_;
  fs::path destination_;
  Program program_;
  std::vector<KernelDefinition> definitions_;
  ProjectRequest request_;  // with a target for each definition
  Profile profile_;
  const char* why_missed_ = "the program did not reach it";
  std::map<std::size_t, Choice> chosen_;  // by target
};

}  // namespace

Profile profile_program(Workspace& workspace, const Cache& cache, const Options& options,
                        const std::vector<CudaUnit>& units, const fs::path& destination, const Program& program) {
  make_private_folder(destination);
  return Profiler(workspace, cache, options, units, destination, program).run();
}

Profile saved_profile(const fs::path& captures, const std::vector<CudaUnit>& units) {
  auto profile = load_stored<Profile>(captures / kProfileFile);
  require_plain_folders(profile, captures / kProfileFile);
  for (const auto& [unit, files] : profile.sources) {
    if (const std::optional<std::string> edited = first_edited(files)) {
      profile.notes.push_back(*edited +
                              " has changed since the capture. The launches and shares are the old program's.");
      break;
    }
  }
  profile.remember_sources(units);
  for (ProfiledKernel& kernel : profile.kernels) {
    if (!kernel.passed_over.empty() || profile.sources.contains(kernel.unit)) continue;
    kernel.folder.clear();
    kernel.passed_over = kNoSource;
    kernel.reason = "the build no longer has " + kernel.unit;
  }
  return profile;
}

Profile profile_source(const std::vector<CudaUnit>& units) {
  Profile profile;
  for (const KernelDefinition& definition : definitions_in(units)) profile.kernels.push_back(from_source(definition));
  if (profile.kernels.empty()) throw rewriter::InputError("the build's files define no kernel");
  profile.remember_sources(units);
  profile.name_folders();
  return profile;
}

}  // namespace autotune::tuner
