#include "tuner/cli/launch_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "tuner/launch/program.h"
#include "tuner/launch/spec/spec_capture.h"
#include "tuner/launch/spec/spec_completion.h"
#include "tuner/report/console.h"
#include "tuner/report/output_files.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;

std::string describe(const Capture& capture) {
  return fmt::format("{}, {:.1f} MB of data", tuner::describe(capture.shape),
                     static_cast<double>(capture.total_bytes()) / 1e6);
}

class Chooser : private LaunchSetting {
 public:
  explicit Chooser(const LaunchSetting& setting) : LaunchSetting(setting) {}

  LaunchChoice choose() const {
    note_launches_left_alone();
    if (options.launch.any()) {
      const LaunchSpec spec = read_spec(options.launch, info());
      return spec.captures.empty() ? from_spec(spec) : from_saved(spec);
    }
    if (options.program.empty() && (!kernel.file_has_main() || original.slice)) return from_spec({});
    return gpu_bytes ? from_program() : assumed({});
  }

 private:
  const rewriter::KernelInfo& info() const { return kernel.info(); }
  fs::path launch_file() const { return reads_launch_file() ? *options.launch.file : outputs.place_of(kLaunchFile); }

  void note_launches_left_alone() const {
    constexpr std::size_t kMostShown = 8;
    if (options.explain || options.limits.keep_launch) return;
    const std::span<const std::string> lines = kernel.launch_notes();
    for (const std::string& line : lines.first(std::min(lines.size(), kMostShown))) note(line);
    if (lines.size() > kMostShown) note(fmt::format("It leaves {} more alone.", lines.size() - kMostShown));
  }

  // The user's own file is never written over, though it may lie in the output folder.
  bool reads_launch_file() const {
    return options.launch.file && outputs.is_place_of(kLaunchFile, *options.launch.file);
  }

  void write_launch_file(const AnnotatedSpec& annotated) const {
    if (reads_launch_file()) return;
    write_file(outputs.drafts() / kLaunchFile, to_toml(annotated, info(), options.out));
    if (const fs::path plain = options.out / kLaunchFile; publish(kLaunchFile) != plain && !options.launch.file)
      say(fmt::format("This run does not use {0}. To use it, add --launch {0}", plain.string()));
  }

  LaunchChoice assumed(const LaunchSpec& given) const {
    LaunchChoice choice{"assumed", kernel.assumed_launch()};
    LaunchShape& shape = choice.model.shape;
    shape = {given.grid.value_or(shape.grid), given.block.value_or(shape.block),
             given.shared_bytes.value_or(shape.shared_bytes)};
    say(fmt::format("Assuming a launch of {} with {}{}", info().name, tuner::describe(shape),
                    info().block && !given.block ? " (the block is a launch site's)" : ""));
    return choice;
  }

  LaunchChoice from_program() const {
    Recording recording = program.take(toolkit, info(), original);
    const fs::path captures = publish(kCaptureFolder);
    for (fs::path& folder : recording.folders) folder = fs::absolute(captures / folder.filename());
    write_launch_file({{.captures = recording.folders}});
    say(fmt::format("Ran the program and captured launch {} of the {} seen of {}: {}", recording.numbers.front(),
                    recording.launches_seen, info().name, describe(load(recording.folders.front()))));
    for (const std::string& line : recording.notes) note(line);
    return replay("captured", recording.folders);
  }

  LaunchChoice from_saved(const LaunchSpec& spec) const {
    say(fmt::format("Using the launch saved in {}: {}", spec.captures.front().string(),
                    describe(load(spec.captures.front()))));
    write_launch_file({spec});
    return replay("captured", spec.captures);
  }

  LaunchChoice from_spec(const LaunchSpec& given) const {
    const InitialValues initial = initial_values(original.binary.cubin, info().symbols);
    const AnnotatedSpec annotated = complete(given, info(), initial, [&](const rewriter::LaunchFacts& facts) {
      return kernel.infer_launch(facts, options.limits.side_budget().count());
    });
    write_launch_file(annotated);
    if (const std::string obstacle = obstacle_to(annotated); !obstacle.empty()) {
      if (gpu_bytes) throw InputError(obstacle);
      note(obstacle);
      return assumed(given);
    }

    const Capture capture = describe_spec(annotated.spec, info(), initial);
    const char* source = options.launch.any() ? "spec" : "inferred";
    say(fmt::format("{} launch of {}: {}", options.launch.any() ? "Using the given" : "Inferred a", info().name,
                    describe(capture)));
    for (const std::string& assumption : annotated.assumptions) say("  assumed " + assumption);
    if (!reads_launch_file()) say(fmt::format("To change it, edit {0} and add --launch {0}", launch_file().string()));
    if (!gpu_bytes) return {source, capture.model()};

    require_room_for(capture);
    const fs::path folder = workspace.fresh_path("spec");
    capture_spec(annotated.spec, info(), initial, folder);
    return replay(source, {folder});
  }

  // Before the data is made, which for a mistyped count would take minutes.
  void require_room_for(const Capture& capture) const {
    const auto megabytes = [](std::size_t bytes) { return static_cast<double>(bytes) / 1e6; };
    if (3 * capture.total_bytes() > *gpu_bytes) {
      throw std::runtime_error(
          fmt::format("the GPU has too little memory ({:.1f} MB). Tuning needs three copies of the launch's {:.1f} MB. "
                      "Give a smaller launch.",
                      megabytes(*gpu_bytes), megabytes(capture.total_bytes())));
    }
    if (capture.total_bytes() > fs::space(workspace.folder()).available) {
      throw std::system_error(std::make_error_code(std::errc::no_space_on_device),
                              fmt::format("cannot write the launch's {:.1f} MB in {} (XDG_CACHE_HOME moves it)",
                                          megabytes(capture.total_bytes()), workspace.folder().parent_path().string()));
    }
  }

  std::string obstacle_to(const AnnotatedSpec& annotated) const {
    if (!info().replay_obstacle.empty())
      return fmt::format("{} cannot be run: {}", info().name, info().replay_obstacle);
    if (!info().handle_name.empty()) {
      return fmt::format(
          "{} cannot be run from a spec: '{}' is a texture or a surface. Capture a launch with -- PROGRAM.",
          info().name, info().handle_name);
    }
    if (annotated.missing.empty()) return "";
    std::string text = fmt::format("{} cannot be run without these values:\n", info().name);
    for (const auto& [name, reason] : annotated.missing) text += fmt::format("  {}: {}\n", name, reason);
    return text + fmt::format("Give them in {0} and add --launch {0}, or capture a launch with -- PROGRAM.",
                              launch_file().string());
  }

  Capture load(const fs::path& folder) const {
    Capture capture;
    try {
      capture = load_capture(folder);
    } catch (const std::runtime_error& error) {
      throw InputError(error.what());
    }
    if (capture.kernel != info().signature) {
      throw InputError(
          fmt::format("{} is a capture of {}, not of {}", folder.string(), capture.kernel, info().signature));
    }
    if (!std::ranges::equal(capture.arguments, info().parameters, {}, std::ranges::size, &rewriter::Parameter::bytes)) {
      throw InputError(fmt::format("the arguments of {} have other sizes than in {}", info().name, folder.string()));
    }
    return capture;
  }

  LaunchChoice replay(const char* source, const std::vector<fs::path>& folders) const {
    const Capture timed = load(folders.front());
    LaunchChoice choice{source, timed.model(), timed.manner, {folders.front()}};
    choice.file = launch_file();
    choice.is_in_graph = timed.is_in_graph;
    // First, while the time limit for the original is still that of this launch.
    choice.checks = derived_checks(kernel, timed, folders.front());
    for (const fs::path& folder : std::span(folders).subspan(1)) {
      const Capture other = load(folder);
      choice.checks.push_back({{folder}, other.model(), folder.filename()});
    }
    return choice;
  }
};

}  // namespace

LaunchChoice choose_launch(const LaunchSetting& setting) { return Chooser(setting).choose(); }

}  // namespace autotune::tuner
