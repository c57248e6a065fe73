#include "tuner/launch/injected/watcher.h"

#include <algorithm>
#include <utility>

#include "runtime/driver.h"
#include "tuner/launch/injected/python_host.h"
#include "tuner/launch/symbols.h"

namespace autotune::tuner {

Watcher::Watcher(std::filesystem::path folder)
    : folder_(std::move(folder)),
      request_(load_request(folder_)),
      gates_({[this](const char* mangled, CUfunction) { return awaited(mangled); },
              [this](std::size_t, const PendingLaunch& launch) { before(launch); }}) {}

std::optional<std::size_t> Watcher::awaited(const char* mangled) {
  if (!watches(mangled)) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  return launches_ == 0 ? std::optional<std::size_t>(0) : std::nullopt;
}

bool Watcher::records_next() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::binary_search(request_.launches, launches_ + 1);
}

bool Watcher::watches(const char* mangled) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = is_watched_.try_emplace(mangled);
  if (is_new) entry->second = has_name(mangled, request_.signature);
  if (!entry->second) return false;
  // The first process to launch the kernel is the one that is watched.
  if (!is_chosen_) is_chosen_ = std::filesystem::create_directory(folder_ / "chosen");
  return *is_chosen_;
}

std::optional<Watcher::Timing> Watcher::before(const PendingLaunch& launch) {
  if (launch.shape.grid.volume() == 0 || goes_into_graph(launch)) return std::nullopt;
  const auto pooled = !launch.is_held && records_next() ? pooled_blocks() : std::vector<runtime::DeviceSpan>();
  // Held while memory is read, so that no other thread's launch changes it.
  const std::scoped_lock lock(mutex_);
  if (std::ranges::binary_search(request_.launches, ++launches_))
    record(launch, request_, variables_, pooled, request_.folder_of(launches_));
  if (!request_.takes_census || launch.is_held || launches_ > kMostTimedLaunches) return std::nullopt;

  Timing timing{timed_launch(launch, request_, launches_), launch.stream};
  timing.interval.start(timing.stream);
  return timing;
}

void Watcher::after(Timing timing, bool was_launched) {
  // A launch that fails is left out. Its error is the program's to see.
  if (!was_launched) return;
  try {
    timing.interval.stop(timing.stream);
    timing.launch.microseconds = timing.interval.wait();
  } catch (const runtime::DriverError&) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (!census_.is_open()) census_.open(census_file(folder_), std::ios::binary);
  census_.write(reinterpret_cast<const char*>(&timing.launch), sizeof timing.launch).flush();
}

}  // namespace autotune::tuner
