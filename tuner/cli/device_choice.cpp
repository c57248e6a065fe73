#include "tuner/cli/device_choice.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>
#include <string>

#include "rewriter/diagnostics.h"
#include "runtime/driver.h"
#include "runtime/toolkit.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

// The child that counts gives these as its exit status.
constexpr int kMostDevices = 254;
constexpr int kDriverFails = 255;

// The other errors are a driver's that is too old, or does not match its kernel module.
bool means_no_gpu(const runtime::Error& error) {
  const auto* failure = dynamic_cast<const runtime::DriverError*>(&error);
  return failure == nullptr || failure->code() == CUDA_ERROR_NO_DEVICE ||
         failure->code() == CUDA_ERROR_INVALID_DEVICE || failure->code() == CUDA_ERROR_STUB_LIBRARY;
}

void start_driver() {
  setenv("CUDA_CACHE_DISABLE", "1", 1);  // the driver would write under ~/.nv
  runtime::check(runtime::driver().cuInit(0), "starting the CUDA driver");
}

int count_in_this_process() try {
  start_driver();
  int count = 0;
  for (CUdevice device = 0; count < kMostDevices && runtime::driver().cuDeviceGet(&device, count) == CUDA_SUCCESS;)
    ++count;
  return count;
} catch (const runtime::Error& error) {
  return means_no_gpu(error) ? 0 : kDriverFails;
}

// In a child, because the driver reads the variable only once.
unsigned count_devices() {
  const pid_t child = fork();
  if (child == 0) std::_Exit(count_in_this_process());
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) throw_errno("cannot count the GPUs");
  if (!WIFEXITED(status)) throw std::runtime_error("the CUDA driver crashed while the GPUs were counted");
  if (WEXITSTATUS(status) != kDriverFails) return WEXITSTATUS(status);
  start_driver();  // which fails again, and names the cause
  throw std::runtime_error("the CUDA driver failed while the GPUs were counted");
}

}  // namespace

void use_only_device(unsigned index) {
  const char* visible = std::getenv(kVisibleDevices);
  if (const unsigned count = count_devices(); index >= count) {
    throw rewriter::InputError(
        fmt::format("--device {} names no GPU: {}{}", index,
                    count == 0   ? "none is visible"
                    : count == 1 ? "only GPU 0 is visible"
                                 : fmt::format("GPUs 0 to {} are visible", count - 1),
                    visible != nullptr ? fmt::format(", with {}='{}'", kVisibleDevices, visible) : ""));
  }
  std::string chosen = std::to_string(index);
  if (visible != nullptr) {
    std::istringstream list(visible);
    for (unsigned position = 0; position <= index; ++position) std::getline(list, chosen, ',');
  }
  setenv(kVisibleDevices, chosen.c_str(), 1);
}

void prepare_for_gpu(Workspace& workspace) {
  // The driver would write under ~/.nv, here and in every child.
  setenv("CUDA_CACHE_PATH", workspace.fresh_path("driver-cache").c_str(), 1);
  // A program that has adopted the embedded runtime must launch the original, which is what gets captured.
  setenv("CUDA_AUTOTUNE_SELECT", "off", 1);
}

FoundGpu find_gpu(const Options& options) try {
  runtime::require_driver_for(runtime::Toolkit::find().version());
  return {runtime::Device::first()};
} catch (const runtime::Error& error) {
  if (options.fail_if_faster) throw std::runtime_error(fmt::format("--fail-if-faster needs a GPU: {}", error.what()));
  return {.why_none = fmt::format("{} ({})", means_no_gpu(error) ? "No GPU" : "The GPU cannot be used", error.what())};
}

void require_arch(const runtime::Device& device, const std::string& arch) {
  if (arch.substr(0, arch.find_last_not_of("af") + 1) == device.arch) return;
  throw rewriter::InputError(
      fmt::format("the GPU is {}, so code for {} can only be compiled: add --no-gpu", device.arch, arch));
}

}  // namespace autotune::tuner
