#include "tuner/launch/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "tuner/launch/capture.h"
#include "tuner/launch/program_time.h"
#include "tuner/launch/symbols.h"
#include "tuner/system/files.h"
#include "tuner/system/private_files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_capture(const std::string& kernel, const std::string& reason) {
  throw rewriter::InputError(
      fmt::format("cannot capture a launch of {}: {}\nWith --no-gpu the kernel is analysed without being run.", kernel,
                  reason.substr(0, reason.find_last_not_of('\n') + 1)));
}

class ProgramRuns {
 public:
  ProgramRuns(Workspace& workspace, const Program& program, const std::string& kernel, CaptureRequest request)
      : workspace_(workspace), program_(program), kernel_(kernel), request_(std::move(request)) {}

  Recording run() && {
    const std::vector<TimedLaunch> census = record_first_and_time_all();
    recording_.launches_seen = std::max<std::size_t>(1, census.size());
    recording_.numbers = choose_launches(census);
    record_later_ones();
    for (const std::size_t number : recording_.numbers) recording_.folders.push_back(request_.folder_of(number));
    save_program_time(census, recording_.numbers.front(), recording_.folders.front());
    return std::move(recording_);
  }

 private:
  bool has(std::size_t number) const { return holds_capture(request_.folder_of(number)); }

  ProgramEnd record(std::vector<std::size_t> numbers) {
    folder_ = workspace_.fresh_path("capture");
    request_.launches = std::move(numbers);
    request_.takes_census = !first_end_;
    save_request(request_, folder_);
    const auto progress = [&]() -> std::string {
      if (has(request_.launches.back())) return "A launch has been captured.";
      return fs::exists(obstacle_file(folder_)) ? "The launch cannot be captured." : "";
    };
    try {
      const ProgramEnd end = run_watched(workspace_, program_, {folder_, progress, first_end_});
      if (end.cause != ProgramEnd::kByItself) recording_.notes.push_back(end.warning());
      return end;
    } catch (const std::system_error& error) {
      cannot_capture(kernel_, error.what());
    }
  }

  std::vector<TimedLaunch> record_first_and_time_all() {
    const ProgramEnd end = record({1});
    first_end_ = end;
    if (!has(1)) {
      if (end.cause != ProgramEnd::kByItself) program_.say(end.warning());
      const std::string story = what_went_wrong(end);
      workspace_.require_room(story);
      cannot_capture(kernel_, story);
    }
    if (end.has_failed()) {
      recording_.notes.push_back(
          fmt::format("The program {} after its first launch was captured. Check that it works.", end.describe()));
    }
    std::vector<TimedLaunch> census = load_census(folder_);
    if (!census.empty() && census.back().number == kMostTimedLaunches)
      recording_.notes.push_back(fmt::format("Only the first {} launches were looked at.", kMostTimedLaunches));
    return census;
  }

  // A program may take another course the second time. The first launch is there in any case.
  void record_later_ones() {
    std::vector<std::size_t> later = recording_.numbers;
    std::erase(later, 1);
    if (later.empty()) return;
    std::ranges::sort(later);
    if (first_end_->cause == ProgramEnd::kCtrlC) {
      recording_.notes.emplace_back(
          "The launches differ, but after Ctrl-C the program is not run again to record later ones. --watch does "
          "that.");
    } else {
      const ProgramEnd end = record(later);
      const auto missed = std::ranges::find_if_not(later, [&](std::size_t number) { return has(number); });
      if (missed == later.end()) return;
      const std::string story = what_went_wrong(end);
      recording_.notes.push_back(fmt::format("Launch {} and later ones were not captured on a second run: {}", *missed,
                                             story.substr(0, story.find(". Its output"))));
    }
    std::erase_if(recording_.numbers, [&](std::size_t number) { return !has(number); });
    if (recording_.numbers.empty()) recording_.numbers = {1};
  }

  std::string what_went_wrong(const ProgramEnd& end) const {
    if (fs::exists(obstacle_file(folder_))) return read_file(obstacle_file(folder_));
    const bool has_succeeded = end.cause == ProgramEnd::kByItself && end.exit.succeeded();
    return with_output(has_succeeded ? "the program ended without launching it"
                                     : "the program " + end.describe() + " before launching it",
                       folder_);
  }

  Workspace& workspace_;
  const Program& program_;
  const std::string& kernel_;
  CaptureRequest request_;
  fs::path folder_;  // of the latest run's request
  std::optional<ProgramEnd> first_end_;
  Recording recording_;
};

}  // namespace

CaptureRequest request_for(const rewriter::KernelInfo& kernel, const std::string& cubin,
                           const runtime::Toolkit& toolkit) {
  if (!kernel.replay_obstacle.empty()) cannot_capture(kernel.name, kernel.replay_obstacle);
  CaptureRequest request{.signature = kernel.signature,
                         .parameters = kernel.parameters,
                         .elements = kernel.elements,
                         .cupti_library = toolkit.library("cupti"),
                         .makes_addresses = kernel.makes_addresses};
  if (kernel.symbols.empty()) return request;
  const std::vector<std::string> variables = variables_in(cubin);
  for (const rewriter::Symbol& symbol : kernel.symbols) {
    // A variable that the compiler folded away has no state to record.
    if (const auto mangled = find_by_name(variables, symbol.name)) request.variables.push_back({symbol, *mangled});
  }
  return request;
}

Recording capture_launches(Workspace& workspace, const Program& program, const std::string& kernel,
                           CaptureRequest request, const fs::path& destination) {
  request.destination = fs::absolute(destination);
  make_private_folder(destination);
  return ProgramRuns(workspace, program, kernel, std::move(request)).run();
}

}  // namespace autotune::tuner
