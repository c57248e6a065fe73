#include "tuner/launch/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "tuner/launch/capture.h"
#include "tuner/launch/symbols.h"
#include "tuner/launch/watched_run.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

// After its first launch the program is watched for this long, or until it has gone the shorter time without another.
constexpr Seconds kCensusTime{10};
constexpr Seconds kQuietTime{2};
constexpr Seconds kPollTime{0.02};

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
    return std::move(recording_);
  }

 private:
  bool has(std::size_t number) const { return holds_capture(request_.folder_of(number)); }

  // Returns once the program has recorded all that was asked for, has ended, or is out of time.
  std::unique_ptr<Process> record(std::vector<std::size_t> numbers, bool takes_census, Seconds limit) {
    folder_ = workspace_.fresh_path("capture");
    request_.launches = std::move(numbers);
    request_.takes_census = takes_census;
    save_request(request_, folder_);
    std::unique_ptr<Process> process;
    try {
      process = start_watched(workspace_, program_.command, folder_);
    } catch (const std::system_error& error) {
      cannot_capture(kernel_, error.what());
    }
    const Stopwatch stopwatch;
    while (!process->wait(kPollTime) && !has(request_.launches.back()) && stopwatch.elapsed() < limit) {
    }
    return process;
  }

  std::vector<TimedLaunch> record_first_and_time_all() {
    const std::unique_ptr<Process> process = record({1}, true, program_.limit);
    if (!has(1)) {
      const std::string story = what_went_wrong(process->wait(Seconds(0)));
      workspace_.require_room(story);
      cannot_capture(kernel_, story);
    }

    Stopwatch quiet;
    std::uintmax_t census_bytes = 0;
    for (const Stopwatch stopwatch; !process->wait(kPollTime) && quiet.elapsed() < kQuietTime;) {
      if (stopwatch.elapsed() > kCensusTime) {
        recording_.notes.push_back(
            fmt::format("The program was still launching the kernel after {:g} s. Later launches were not seen.",
                        kCensusTime.count()));
        break;
      }
      if (fs::exists(census_file(folder_)) && fs::file_size(census_file(folder_)) > census_bytes) {
        census_bytes = fs::file_size(census_file(folder_));
        quiet = {};
      }
    }
    if (const std::optional<Exit> exit = process->wait(Seconds(0)); exit && !exit->succeeded()) {
      recording_.notes.push_back(
          fmt::format("The program {} after its first launch was captured. Check that it works.", exit->describe()));
    }
    return load_census(folder_);
  }

  // A program may take another course the second time. The first launch is there in any case.
  void record_later_ones() {
    std::vector<std::size_t> later = recording_.numbers;
    std::erase(later, 1);
    if (later.empty()) return;
    std::ranges::sort(later);
    const std::optional<Exit> exit = record(later, false, program_.limit + kCensusTime)->wait(Seconds(0));
    const auto missed = std::ranges::find_if_not(later, [&](std::size_t number) { return has(number); });
    if (missed == later.end()) return;
    const std::string story = what_went_wrong(exit);
    recording_.notes.push_back(fmt::format("Launch {} and later ones were not captured on a second run: {}", *missed,
                                           story.substr(0, story.find(". Its output"))));
    std::erase_if(recording_.numbers, [&](std::size_t number) { return !has(number); });
    if (recording_.numbers.empty()) recording_.numbers = {1};
  }

  std::string what_went_wrong(const std::optional<Exit>& exit) const {
    if (fs::exists(obstacle_file(folder_))) return read_file(obstacle_file(folder_));
    std::string story = !exit ? fmt::format("the program did not launch it within {:g} s", program_.limit.count())
                        : exit->succeeded() ? "the program ended without launching it"
                                            : "the program " + exit->describe() + " before launching it";
    return with_output(story, folder_);
  }

  Workspace& workspace_;
  const Program& program_;
  const std::string& kernel_;
  CaptureRequest request_;
  fs::path folder_;  // of the latest run's request
  Recording recording_;
};

}  // namespace

CaptureRequest request_for(const rewriter::KernelInfo& kernel, const std::string& cubin,
                           const runtime::Toolkit& toolkit) {
  if (!kernel.replay_obstacle.empty()) cannot_capture(kernel.name, kernel.replay_obstacle);
  CaptureRequest request{.signature = kernel.signature,
                         .parameters = kernel.parameters,
                         .elements = kernel.elements,
                         .cupti_library = toolkit.library("cupti")};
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
  return ProgramRuns(workspace, program, kernel, std::move(request)).run();
}

}  // namespace autotune::tuner
