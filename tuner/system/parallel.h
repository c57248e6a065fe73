#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <vector>

namespace autotune::tuner {

// The cores that this process may use, which in a batch job are fewer than the machine's.
inline std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Calls work(0) to work(count - 1) on at most `threads` threads, and rethrows a failure once all have ended.
template <class Work>
void in_parallel(std::size_t count, std::size_t threads, const Work& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> running(std::min(count, threads));
  for (std::future<void>& thread : running) {
    thread = std::async(std::launch::async, [&] {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    });
  }
  for (std::future<void>& thread : running) thread.get();
}

}  // namespace autotune::tuner
