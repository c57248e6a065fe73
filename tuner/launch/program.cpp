#include "tuner/launch/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "tuner/launch/capture.h"
#include "tuner/launch/capture_request.h"
#include "tuner/launch/symbols.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

// After its first launch the program is watched for this long, or until it has gone the shorter time without another.
constexpr Seconds kCensusTime{10};
constexpr Seconds kQuietTime{2};
constexpr Seconds kPollTime{0.02};

class ProgramRuns {
 public:
  ProgramRuns(Workspace& workspace, const runtime::Toolkit& toolkit, const Program& program,
              const rewriter::KernelInfo& kernel, const fs::path& destination)
      : workspace_(workspace),
        program_(program),
        kernel_(kernel),
        request_{.signature = kernel.signature,
                 .parameters = kernel.parameters,
                 .elements = kernel.elements,
                 .cupti_library = toolkit.library("cupti"),
                 .destination = fs::absolute(destination)} {
    const std::vector<std::string> variables = variables_in(program.cubin);
    for (const rewriter::Symbol& symbol : kernel.symbols) {
      // A variable that the compiler folded away has no state to record.
      if (const auto mangled = find_by_name(variables, symbol.name)) request_.variables.push_back({symbol, *mangled});
    }
  }

  Recording run() && {
    if (!kernel_.replay_obstacle.empty()) fail(kernel_.replay_obstacle);
    const std::vector<TimedLaunch> census = record_first_and_time_all();
    recording_.launches_seen = std::max<std::size_t>(1, census.size());
    recording_.numbers = choose_launches(census);
    record_later_ones();
    for (const std::size_t number : recording_.numbers) recording_.folders.push_back(request_.folder_of(number));
    return std::move(recording_);
  }

 private:
  [[noreturn]] void fail(const std::string& reason) const {
    throw rewriter::InputError(
        fmt::format("cannot capture a launch of {}: {}\nWith --no-gpu the kernel is analysed without being run.",
                    kernel_.name, reason.substr(0, reason.find_last_not_of('\n') + 1)));
  }

  bool has(std::size_t number) const { return holds_capture(request_.folder_of(number)); }

  // Returns once the program has recorded all that was asked for, has ended, or is out of time.
  std::unique_ptr<Process> record(std::vector<std::size_t> numbers, bool takes_census, Seconds limit) {
    const fs::path library = private_folder() / "libcuda-autotune-capture.so";
    if (!fs::exists(library)) throw std::runtime_error("the installation lacks " + library.string());
    folder_ = workspace_.fresh_path("capture");
    request_.launches = std::move(numbers);
    request_.takes_census = takes_census;
    save_request(request_, folder_);
    std::unique_ptr<Process> process;
    try {
      process = workspace_.start({program_.command,
                                  {{"CUDA_INJECTION64_PATH", library}, {kCaptureFolderVariable, folder_}},
                                  folder_ / "output"});
    } catch (const std::system_error& error) {
      fail(error.what());
    }
    const Stopwatch stopwatch;
    while (!process->wait(kPollTime) && !has(request_.launches.back()) && stopwatch.elapsed() < limit) {
    }
    return process;
  }

  std::vector<TimedLaunch> record_first_and_time_all() {
    const std::unique_ptr<Process> process = record({1}, true, program_.limit);
    if (!has(1)) fail(what_went_wrong(process->wait(Seconds(0))));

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
    constexpr std::size_t kShownBytes = 2000;
    std::string story = !exit ? fmt::format("the program did not launch it within {:g} s", program_.limit.count())
                        : exit->succeeded() ? "the program ended without launching it"
                                            : "the program " + exit->describe() + " before launching it";
    const std::string output = read_file(folder_ / "output");
    if (output.empty()) return story;
    return story + ". Its output ended with:\n" + output.substr(output.size() - std::min(output.size(), kShownBytes));
  }

  Workspace& workspace_;
  const Program& program_;
  const rewriter::KernelInfo& kernel_;
  CaptureRequest request_;
  fs::path folder_;  // of the latest run's request
  Recording recording_;
};

}  // namespace

Recording capture_launches(Workspace& workspace, const runtime::Toolkit& toolkit, const Program& program,
                           const rewriter::KernelInfo& kernel, const fs::path& destination) {
  return ProgramRuns(workspace, toolkit, program, kernel, destination).run();
}

}  // namespace autotune::tuner
