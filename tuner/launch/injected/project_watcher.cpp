#include "tuner/launch/injected/project_watcher.h"

#include <algorithm>
#include <cstdlib>

#include "tuner/launch/injected/namesakes.h"
#include "tuner/launch/injected/python_host.h"
#include "tuner/launch/symbols.h"
#include "tuner/system/files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;

ProjectWatcher::ProjectWatcher(fs::path folder)
    : folder_(std::move(folder)),
      request_(load_project_request(folder_)),
      progress_(request_.targets.size()),
      gates_({std::bind_front(&ProjectWatcher::awaited, this), [this](std::size_t target, const PendingLaunch& launch) {
                const std::scoped_lock lock(launch_mutex_);
                watch(target, launch, {});
              }}) {
  fs::create_directories(folder_ / kProcessesFolder);
  std::string own = folder_ / kProcessesFolder / "XXXXXX";
  if (mkdtemp(own.data()) == nullptr) throw_errno("cannot make a folder in " + folder_.string());
  own_folder_ = own;
  names_.open(own_folder_ / kNamesFile);
  executions_.open(own_folder_ / kExecutionsFile, std::ios::binary);
  copies_.open(own_folder_ / kCopiesFile, std::ios::binary);
}

std::vector<std::size_t> ProjectWatcher::targets_named(const std::string& mangled) const {
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < request_.targets.size(); ++index)
    if (has_name(mangled, request_.targets[index].request.signature)) found.push_back(index);
  return found;
}

std::size_t ProjectWatcher::target_of(const char* mangled, CUfunction function) {
  const auto [known, is_new] = targets_.try_emplace({mangled, function}, Execution::kNoTarget);
  if (is_new) {
    const std::vector<std::size_t> named = targets_named(mangled);
    if (named.size() == 1) known->second = named.front();
    if (named.size() > 1) known->second = tell_apart(request_.targets, named, mangled, function_of(function));
  }
  return known->second;
}

void ProjectWatcher::before(const char* mangled, const PendingLaunch& launch, std::uint32_t correlation) {
  if (request_.lists_libraries && !has_named_interpreter_.exchange(true))
    write_file(own_folder_ / kInterpreterFile, python_and_its_path());
  // Held while memory is read, so that no other thread's launch changes it.
  std::unique_lock lock(launch_mutex_);
  const std::size_t target = target_of(mangled, launch.function);
  if (target == Execution::kNoTarget || launch.shape.grid.volume() == 0) return;
  std::vector<runtime::DeviceSpan> pooled;
  if (records_next(target, launch)) {
    lock.unlock();
    pooled = pooled_blocks();
    lock.lock();
  }
  const TimedLaunch timed = watch(target, launch, pooled);
  if (!request_.takes_census) return;
  const std::scoped_lock census_lock(census_mutex_);
  running_[correlation] = {.target = target, .launch = timed};
}

std::optional<std::size_t> ProjectWatcher::awaited(const char* mangled, CUfunction function) {
  const std::scoped_lock lock(launch_mutex_);
  const std::size_t target = target_of(mangled, function);
  const bool is_awaited = target != Execution::kNoTarget && progress_[target].launches == 0 &&
                          !request_.targets[target].request.launches.empty();
  return is_awaited ? std::optional(target) : std::nullopt;
}

bool ProjectWatcher::records_next(std::size_t target, const PendingLaunch& launch) const {
  const Progress& progress = progress_[target];
  return progress.is_chosen.value_or(true) &&
         std::ranges::binary_search(request_.targets[target].request.launches, progress.launches + 1) &&
         !goes_into_graph(launch);
}

TimedLaunch ProjectWatcher::watch(std::size_t target, const PendingLaunch& launch,
                                  const std::vector<runtime::DeviceSpan>& pooled) {
  const CaptureRequest& request = request_.targets[target].request;
  Progress& progress = progress_[target];
  if (request.launches.empty() || goes_into_graph(launch)) return {};
  // The first process to launch a kernel is the one that records it.
  if (!progress.is_chosen) progress.is_chosen = fs::create_directory(folder_ / ("chosen-" + std::to_string(target)));
  if (!*progress.is_chosen) return {};

  const std::size_t number = ++progress.launches;
  try {
    if (std::ranges::binary_search(request.launches, number))
      record(launch, request, variables_, pooled, request.folder_of(number));
    return timed_launch(launch, request, number);
  } catch (const std::exception& error) {
    progress.is_chosen = false;
    write_file(obstacle_file(request.destination), error.what());
    return {};
  }
}

void ProjectWatcher::count(std::span<const KernelActivity> kernels) {
  const std::scoped_lock lock(census_mutex_);
  const std::size_t names_before = by_name_.size();
  std::vector<Execution> executions;
  for (const KernelActivity& kernel : kernels) {
    const auto [named, is_new] = by_name_.try_emplace(kernel.mangled, Execution{.name = by_name_.size()});
    if (is_new) {
      names_ << kernel.mangled << '\n' << std::flush;
      if (const auto targets = targets_named(kernel.mangled); targets.size() == 1) named->second.target = targets[0];
    }
    const auto launched = running_.extract(kernel.correlation);
    Execution& execution = executions.emplace_back(launched ? launched.mapped() : named->second);
    execution.name = named->second.name;
    execution.launch.microseconds = kernel.microseconds;
  }
  if (request_.lists_libraries && by_name_.size() > names_before)
    Draft(own_folder_ / kLibrariesFile, loaded_libraries()).commit();
  const auto bytes = std::as_bytes(std::span(executions));
  executions_.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush();
}

void ProjectWatcher::count(const Copies& copies) {
  const std::scoped_lock lock(census_mutex_);
  if (copies.bytes > 0) copies_.write(reinterpret_cast<const char*>(&copies), sizeof copies).flush();
}

}  // namespace autotune::tuner
