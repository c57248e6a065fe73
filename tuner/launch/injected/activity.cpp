#include "tuner/launch/injected/activity.h"

#include <cupti.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/shared_library.h"

namespace autotune::tuner {
namespace {

constexpr std::size_t kBufferBytes = 1 << 20;
constexpr std::chrono::milliseconds kFlushPeriod{200};

// Later versions of the record only add to its end.
using KernelRecord = CUpti_ActivityKernel9;

struct Tracer {
  runtime::SharedLibrary library;
  std::function<void(std::span<const KernelActivity>)> take;

  AUTOTUNE_IMPORT(library, cuptiActivityRegisterCallbacks);
  AUTOTUNE_IMPORT(library, cuptiActivityEnable);
  AUTOTUNE_IMPORT(library, cuptiActivityGetNextRecord);
  AUTOTUNE_IMPORT(library, cuptiActivityFlushAll);

  pid_t process = getpid();
  std::mutex flushing;
  bool has_ended = false;
};

// CUPTI's callbacks carry no pointer of the caller's. Never freed, since they can come until the process is gone.
Tracer* tracer = nullptr;

void give_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
  *bytes = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = 0;
}

void take_buffer(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used_bytes) {
  std::vector<KernelActivity> kernels;
  for (CUpti_Activity* record = nullptr;
       tracer->cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS;) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<const KernelRecord*>(record);
    // One that was still running as the program ended has no times.
    if (kernel.name == nullptr || kernel.start == 0 || kernel.end < kernel.start) continue;
    kernels.push_back({kernel.name, kernel.correlationId, static_cast<double>(kernel.end - kernel.start) / 1000});
  }
  if (!kernels.empty()) tracer->take(kernels);
  std::free(buffer);
}

void flush_now_and_then(const std::filesystem::path& ending_file) {
  // The program's signals are for its own threads.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  while (true) {
    std::this_thread::sleep_for(kFlushPeriod);
    const std::scoped_lock lock(tracer->flushing);
    if (tracer->has_ended) return;
    // CUPTI otherwise holds back each buffer with a running kernel in it, which on a busy GPU can be all that there is.
    tracer->has_ended = access(ending_file.c_str(), F_OK) == 0;
    tracer->cuptiActivityFlushAll(tracer->has_ended ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  }
}

void flush_at_exit() {
  if (getpid() != tracer->process) return;  // a fork, which has neither the thread nor the GPU
  const std::scoped_lock lock(tracer->flushing);
  tracer->has_ended = true;
  tracer->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace

void trace_kernels(const std::string& cupti_library, const std::filesystem::path& ending_file,
                   std::function<void(std::span<const KernelActivity>)> take) {
  tracer = new Tracer{runtime::SharedLibrary(cupti_library), std::move(take)};
  CUptiResult result = tracer->cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  if (result == CUPTI_SUCCESS) result = tracer->cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (result != CUPTI_SUCCESS) {
    throw std::runtime_error("CUPTI refused to time kernels (error " + std::to_string(result) +
                             "); another profiler may be attached");
  }
  std::atexit(flush_at_exit);
  std::thread(flush_now_and_then, ending_file).detach();
}

}  // namespace autotune::tuner
