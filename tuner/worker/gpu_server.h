#pragma once

#include <deque>
#include <optional>

#include "runtime/comparer.h"
#include "runtime/device.h"
#include "runtime/timer.h"
#include "tuner/measure/messages.h"
#include "tuner/worker/profiler.h"
#include "tuner/worker/replay.h"
#include "tuner/worker/verifier.h"
#include "tuner/worker/watch.h"

namespace autotune::tuner {

// Answers the requests of tuner/measure/gpu.h.
class GpuServer {
 public:
  explicit GpuServer(const runtime::Toolkit& toolkit);

  Message answer(const Message& request);

 private:
  void load(Inputs inputs);
  void unbind();
  BoundKernel& bind(const Binary& binary);
  void warm_up(const std::vector<Binary>& binaries);
  Samples time(const SamplePlan& plan);
  CheckedSamples confirm(const SamplePlan& plan);
  std::vector<Counter> profile(BoundKernel& kernel);

  runtime::Toolkit toolkit_;
  runtime::Device device_ = runtime::Device::first();
  runtime::Context context_{device_};
  runtime::Comparer comparer_;
  runtime::Timer timer_{device_};
  Watch watch_{device_};
  Inputs loaded_;
  std::optional<Replay> replay_;
  std::optional<Verifier> verifier_;
  std::optional<Profiler> profiler_;
  std::deque<BoundKernel> kernels_;  // of the last request
  std::optional<Binary> compared_;   // the one of those, if it was compared and passed
};

}  // namespace autotune::tuner
