// Where a run's launch comes from: a program, a saved capture, a spec, inference, or without a GPU an assumption.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/toolkit.h"
#include "tuner/cli/output_folder.h"
#include "tuner/cli/program_capture.h"
#include "tuner/measure/finals/checks.h"
#include "tuner/measure/original.h"
#include "tuner/options/options.h"

namespace autotune::tuner {

struct LaunchSetting {
  const Options& options;
  Workspace& workspace;
  runtime::Toolkit toolkit;
  ProgramCapture& program;
  const rewriter::Kernel& kernel;
  const Original& original;
  std::optional<std::size_t> gpu_bytes;  // all of its memory; nothing without a GPU
  const OutputFolder& outputs;
  std::function<std::filesystem::path(const std::string&)> publish;  // as OutputFolder::publish()
  std::function<void(const std::string&)> say;
  std::function<void(const std::string&)> note;  // goes into the report too
};

struct LaunchChoice {
  std::string source;  // as report.json spells it
  rewriter::ModelLaunch model;
  runtime::LaunchManner manner;

  // Only with a GPU.
  Inputs timed;
  std::vector<Check> checks;
  std::filesystem::path file;  // that describes it
  bool is_in_graph = false;
};

// Says what it did, and writes launch.toml unless the launch is only assumed. Throws rewriter::InputError.
LaunchChoice choose_launch(const LaunchSetting& setting);

}  // namespace autotune::tuner
