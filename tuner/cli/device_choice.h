// The GPU that a run uses.
#pragma once

#include <optional>
#include <string>

#include "runtime/device.h"
#include "tuner/options/options.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

// Leaves only that one of the visible GPUs to this process and its children. Call it before the driver is loaded, and
// before there is a second thread. Throws rewriter::InputError.
void use_only_device(unsigned index);

// Sets the environment of the driver and of the user's program. Call it before another thread reads that.
void prepare_for_gpu(Workspace& workspace);

struct FoundGpu {
  std::optional<runtime::Device> device;
  std::string why_none;  // such as "No GPU (...)", or the fault of a driver that is there
};

// Throws if there is none and --fail-if-faster is given, so that a project's check cannot pass with nothing timed.
FoundGpu find_gpu(const Options& options);

// Throws rewriter::InputError unless code for `arch` runs on it.
void require_arch(const runtime::Device& device, const std::string& arch);

}  // namespace autotune::tuner
