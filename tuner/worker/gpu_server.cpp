#include "tuner/worker/gpu_server.h"

#include <deque>

#include "runtime/driver.h"

namespace autotune::tuner {

GpuServer::GpuServer(const runtime::Toolkit& toolkit) : toolkit_(toolkit), comparer_(device_) {}

Message GpuServer::answer(const Message& request) try {
  const std::string task = request.at("do");
  if (task == "load") {
    load(request.at("inputs"));
    return nullptr;
  }
  if (task == "time") return time(request.at("binaries"), request.at("plan"));

  BoundKernel kernel(*replay_, request.at("binary"));
  if (task == "baseline") return verifier_->learn(kernel);
  if (task == "compare") return verifier_->compare(kernel);
  if (task == "profile") return profile(kernel);
  throw std::invalid_argument("unknown request " + task);
} catch (const runtime::DriverError& error) {
  // A kernel may fault on any run, and the driver then fails whichever call comes next.
  throw VariantFailure(Status::kFault, error.what());
}

void GpuServer::load(const Inputs& inputs) {
  verifier_.reset();
  verifier_.emplace(replay_.emplace(inputs), comparer_);
}

Samples GpuServer::time(const std::vector<Binary>& binaries, const SamplePlan& plan) {
  std::deque<BoundKernel> kernels;
  for (const Binary& binary : binaries) kernels.emplace_back(*replay_, binary).run();

  Samples samples(kernels.size());
  const Stopwatch stopwatch;
  for (int round = 0; round < plan.most_rounds; ++round) {
    if (round >= plan.least_rounds && stopwatch.elapsed() > Seconds(plan.seconds)) break;
    for (std::size_t turn = 0; turn < kernels.size(); ++turn) {
      const std::size_t index = (turn + round) % kernels.size();  // no kernel is always first
      kernels[index].restore();
      samples[index].push_back(timer_.microseconds([&] { kernels[index].launch(); }));
    }
  }
  return samples;
}

std::vector<Counter> GpuServer::profile(BoundKernel& kernel) {
  if (!profiler_) profiler_.emplace(toolkit_, device_, context_);
  kernel.restore();
  runtime::synchronize();
  return profiler_->profile([&] { kernel.launch(); });
}

}  // namespace autotune::tuner
