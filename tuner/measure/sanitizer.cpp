#include "tuner/measure/sanitizer.h"

#include <regex>
#include <utility>

#include "rewriter/diagnostics.h"
#include "tuner/measure/messages.h"
#include "tuner/system/files.h"
#include "tuner/system/json.h"

namespace autotune::tuner {
namespace {

constexpr Seconds kLimit{120};

// Its first complaint, with the line that says where.
std::string first_error(const std::string& output) {
  static const std::regex kError(
      R"(========= ((?:Invalid|Error:|Warning:|Out-of-range|Misaligned).*)\n(?:========= +(.*))?)");
  std::smatch match;
  return std::regex_search(output, match, kError) ? match.str(1) + " " + match.str(2) : "";
}

}  // namespace

Sanitizer::Sanitizer(Workspace& workspace, const runtime::Toolkit& toolkit, std::function<void()> release_gpu)
    : workspace_(workspace),
      program_(toolkit.nvcc().replace_filename("compute-sanitizer")),
      release_gpu_(std::move(release_gpu)) {
  if (!std::filesystem::exists(program_))
    throw rewriter::InputError("--sanitize needs " + program_.string() + ", which is not installed");
}

Inputs Sanitizer::inputs_for(const std::string& tool, Inputs inputs, Resizing launch) {
  constexpr unsigned kFewBlocks = 3;
  for (int axis = 0; axis < 3 && tool == "racecheck"; ++axis)
    launch.grid[axis] = std::min(launch.grid[axis], kFewBlocks);
  inputs.resized = std::move(launch);
  return inputs;
}

SanitizerRun Sanitizer::run(const std::string& tool, const Inputs& inputs, const Binary& binary) const {
  using Outcome = SanitizerRun::Outcome;
  const std::filesystem::path request = workspace_.fresh_path("sanitized");
  write_file(request, cbor_of({{"inputs", inputs}, {"binary", binary}}));

  release_gpu_();
  const Finished finished = workspace_.run(
      {.words = {program_, "--tool", tool, "--print-limit", "1", worker_program(), "once", request}}, kLimit);
  const std::string& output = finished.output;
  // It says this of a GPU that it cannot watch, and counts it as an error.
  if (output.find("not supported") != std::string::npos) return {Outcome::kUnfinished, first_error(output)};
  if (std::string error = first_error(output); !error.empty()) return {Outcome::kErrors, std::move(error)};
  if (!finished.exit) return {Outcome::kUnfinished, "it ran past its time limit"};
  const bool is_clean = finished.succeeded() && std::regex_search(output, std::regex("SUMMARY: 0 "));
  return is_clean ? SanitizerRun{} : SanitizerRun{Outcome::kUnfinished, output.substr(0, 300)};
}

}  // namespace autotune::tuner
