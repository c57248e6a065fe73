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
    warm_up(request.at("binaries"));
    return task == "time" ? Message(time(request.at("plan"))) : Message(confirm(request.at("plan")));
  }

  BoundKernel& kernel = bind(request.at("binary"));
  if (task == "baseline") {
    Baseline baseline = verifier_->learn(kernel, request.at("lists"));
    for (const std::size_t region : verifier_->outputs()) replay_->note_output(region);
    return baseline;
  }
  if (task == "compare") {
    const Match match = verifier_->compare(kernel).match;
    compared_ = request.at("binary");
    return match;
  }
  if (task == "errors") return verifier_->compare(kernel).errors;
  if (task == "read") return kernel.read_after_run(request.at("variable"));
  if (task == "profile") return profile(kernel);
  throw std::invalid_argument("unknown request " + task);
} catch (const runtime::DriverError& error) {
  // A kernel may fault on any run, and the driver then fails whichever call comes next.
  throw VariantFailure(Status::kFault, error.what());
}

void GpuServer::load(Inputs inputs) {
  unbind();
  const std::optional<Resizing> resized = std::exchange(inputs.resized, std::nullopt);
  if (!verifier_ || inputs != loaded_) {
    verifier_.reset();
    verifier_.emplace(device_, replay_.emplace(inputs), comparer_);
    loaded_ = std::move(inputs);
  }
  replay_->resize(resized);
}

void GpuServer::unbind() {
  kernels_.clear();
  compared_.reset();
}

BoundKernel& GpuServer::bind(const Binary& binary) {
  unbind();
  return kernels_.emplace_back(*replay_, binary);
}

// The run that a kernel has just been compared on has warmed it up too.
void GpuServer::warm_up(const std::vector<Binary>& binaries) {
  if (binaries.size() == 1 && binaries.front() == compared_) return;
  unbind();
  for (const Binary& binary : binaries) kernels_.emplace_back(*replay_, binary).run();
}

Samples GpuServer::time(const SamplePlan& plan) {
  if (const double rough = 1e6 * kernels_.front().last_run().count(); plan.is_met_by_rough(rough)) return {{rough}};
  Samples samples(kernels_.size());
  const Stopwatch stopwatch;
  for (std::size_t round = 0; !plan.is_met(samples, stopwatch.elapsed().count()); ++round) {
    for (std::size_t turn = 0; turn < kernels_.size(); ++turn) {
      const std::size_t index = (turn + round) % kernels_.size();  // no kernel is always first
      kernels_[index].restore_outputs();
      if (plan.is_repeated) kernels_[index].launch();
      const bool flushes = !plan.warm_l2 && !plan.is_repeated;
      samples[index].push_back(timer_.microseconds([&] { kernels_[index].launch(); }, flushes));
    }
  }
  return samples;
}

CheckedSamples GpuServer::confirm(const SamplePlan& plan) {
  const double busy_before = watch_.look().busy_share;
  CheckedSamples result{.samples = time(plan), .state = watch_.look()};
  result.state.busy_share = std::max(result.state.busy_share, busy_before);
  std::vector<double> empty(plan.least_rounds);
  for (double& sample : empty) sample = timer_.microseconds([&] { watch_.launch_empty(); }, !plan.warm_l2);
  result.state.empty_microseconds = runtime::estimate(empty).median;

  for (BoundKernel& kernel : kernels_) {
    try {
      result.checks.push_back({verifier_->compare(kernel).match});
    } catch (const VariantFailure& failure) {
      if (failure.status() != Status::kWrong) throw;
      result.checks.push_back({.difference = failure.what()});
    }
  }
  return result;
}

std::vector<Counter> GpuServer::profile(BoundKernel& kernel) {
  if (!profiler_) profiler_.emplace(toolkit_, device_, context_);
  return profiler_->profile([&] { kernel.restore(); }, [&] { kernel.launch(); });
}

}  // namespace autotune::tuner
