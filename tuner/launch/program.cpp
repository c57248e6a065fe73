#include "tuner/launch/program.h"

#include <fmt/format.h>

#include "tuner/launch/capture.h"
#include "tuner/launch/symbols.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

CaptureRequest request_for(const runtime::Toolkit& toolkit, const Program& program,
                           const rewriter::KernelInfo& kernel) {
  CaptureRequest request{kernel.signature, kernel.parameters, {}, toolkit.library("cupti")};
  const std::vector<std::string> variables = variables_in(program.cubin);
  for (const rewriter::Symbol& symbol : kernel.symbols) {
    // A variable that the compiler folded away has no state to record.
    if (const auto mangled = find_by_name(variables, symbol.name)) request.variables.push_back({symbol, *mangled});
  }
  return request;
}

std::string what_went_wrong(const Finished& run, const Program& program) {
  constexpr std::size_t kShownBytes = 2000;
  std::string story = !run.exit ? fmt::format("the program did not launch it within {:g} s", program.limit.count())
                      : run.succeeded() ? "the program ended without launching it"
                                        : "the program " + run.exit->describe() + " before launching it";
  if (run.output.empty()) return story;
  return story + ". Its output ended with:\n" +
         run.output.substr(run.output.size() - std::min(run.output.size(), kShownBytes));
}

}  // namespace

fs::path capture_launch(Workspace& workspace, const runtime::Toolkit& toolkit, const Program& program,
                        const rewriter::KernelInfo& kernel) {
  const auto failure = [&](const std::string& reason) {
    return rewriter::InputError(
        fmt::format("cannot capture a launch of {}: {}\nWith --no-gpu the kernel is analysed without being run.",
                    kernel.name, reason.substr(0, reason.find_last_not_of('\n') + 1)));
  };
  if (!kernel.replay_obstacle.empty()) throw failure(kernel.replay_obstacle);

  const fs::path library = private_folder() / "libcuda-autotune-capture.so";
  if (!fs::exists(library)) throw std::runtime_error("the installation lacks " + library.string());
  fs::path folder = workspace.fresh_path("capture");
  save_request(request_for(toolkit, program, kernel), folder);
  const Finished run = workspace.run(
      {program.command, {{"CUDA_INJECTION64_PATH", library}, {kCaptureFolderVariable, folder}}}, program.limit);
  if (fs::exists(obstacle_file(folder))) throw failure(read_file(obstacle_file(folder)));
  if (!holds_capture(folder)) throw failure(what_went_wrong(run, program));
  return folder;
}

}  // namespace autotune::tuner
