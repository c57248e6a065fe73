#include "tuner/worker/gpu_server.h"

#include <algorithm>

#include "runtime/driver.h"
#include "runtime/statistics.h"

namespace autotune::tuner {

GpuServer::GpuServer(const runtime::Toolkit& toolkit) : toolkit_(toolkit), comparer_(device_) {}

Message GpuServer::answer(const Message& request) try {
  const std::string task = request.at("do");
  if (task == "load") {
    load(request.at("inputs"));
    return nullptr;
  }
  if (request.contains("binaries")) {
    std::deque<BoundKernel> kernels = warmed_up(request.at("binaries"));
    return task == "time" ? Message(time(kernels, request.at("plan"))) : Message(confirm(kernels, request.at("plan")));
  }

  BoundKernel kernel(*replay_, request.at("binary"));
  if (task == "baseline") return verifier_->learn(kernel);
  if (task == "compare") return verifier_->compare(kernel);
  if (task == "read") return kernel.read_after_run(request.at("variable"));
  if (task == "profile") return profile(kernel);
  throw std::invalid_argument("unknown request " + task);
} catch (const runtime::DriverError& error) {
  // A kernel may fault on any run, and the driver then fails whichever call comes next.
  throw VariantFailure(Status::kFault, error.what());
}

void GpuServer::load(Inputs inputs) {
  const std::optional<Resizing> resized = std::exchange(inputs.resized, std::nullopt);
  if (!verifier_ || inputs != loaded_) {
    verifier_.reset();
    verifier_.emplace(replay_.emplace(inputs), comparer_);
    loaded_ = std::move(inputs);
  }
  replay_->resize(resized);
}

std::deque<BoundKernel> GpuServer::warmed_up(const std::vector<Binary>& binaries) const {
  std::deque<BoundKernel> kernels;
  for (const Binary& binary : binaries) kernels.emplace_back(*replay_, binary).run();
  return kernels;
}

Samples GpuServer::time(std::deque<BoundKernel>& kernels, const SamplePlan& plan) {
  Samples samples(kernels.size());
  const Stopwatch stopwatch;
  for (int round = 0; round < plan.most_rounds; ++round) {
    if (round >= plan.least_rounds && stopwatch.elapsed() > Seconds(plan.seconds)) break;
    for (std::size_t turn = 0; turn < kernels.size(); ++turn) {
      const std::size_t index = (turn + round) % kernels.size();  // no kernel is always first
      kernels[index].restore();
      samples[index].push_back(timer_.microseconds([&] { kernels[index].launch(); }, !plan.warm_l2));
    }
  }
  return samples;
}

CheckedSamples GpuServer::confirm(std::deque<BoundKernel>& kernels, const SamplePlan& plan) {
  const double busy_before = watch_.look().busy_share;
  CheckedSamples result{.samples = time(kernels, plan), .state = watch_.look()};
  result.state.busy_share = std::max(result.state.busy_share, busy_before);
  std::vector<double> empty(plan.least_rounds);
  for (double& sample : empty) sample = timer_.microseconds([&] { watch_.launch_empty(); }, !plan.warm_l2);
  result.state.empty_microseconds = runtime::estimate(empty).median;

  for (BoundKernel& kernel : kernels) {
    try {
      result.checks.push_back({verifier_->compare(kernel)});
    } catch (const VariantFailure& failure) {
      if (failure.status() != Status::kWrong) throw;
      result.checks.push_back({.difference = failure.what()});
    }
  }
  return result;
}

std::vector<Counter> GpuServer::profile(BoundKernel& kernel) {
  if (!profiler_) profiler_.emplace(toolkit_, device_, context_);
  kernel.restore();
  runtime::synchronize();
  return profiler_->profile([&] { kernel.launch(); });
}

}  // namespace autotune::tuner
