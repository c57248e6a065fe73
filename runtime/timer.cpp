#include "runtime/timer.h"

#include <atomic>

#include "runtime/driver.h"

namespace autotune::runtime {
namespace {

// L2 does not evict strictly by age, so one cache's worth of writes would leave some old lines in it.
constexpr std::size_t kFlushesOfL2 = 4;

// Opens the gate on the way out even if queueing throws. A stream left waiting would hang all later work.
struct GateOpener {
  std::uint32_t& gate;
  std::uint32_t ticket;

  ~GateOpener() { std::atomic_ref(gate).store(ticket); }
};

}  // namespace

Timer::Timer(const Device& device) : flush_(kFlushesOfL2 * device.l2_bytes) {}

Timer::Event Timer::make_event() {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "creating an event");
  return {event, driver().cuEventDestroy};
}

Timer::HostWord Timer::make_gate() {
  void* word = nullptr;
  check(driver().cuMemHostAlloc(&word, sizeof(std::uint32_t), CU_MEMHOSTALLOC_DEVICEMAP), "pinning host memory");
  return {new (word) std::uint32_t{0}, driver().cuMemFreeHost};
}

double Timer::microseconds(const std::function<void()>& enqueue) {
  {
    const GateOpener opener{*gate_, ++ticket_};
    check(driver().cuStreamWaitValue32(nullptr, reinterpret_cast<CUdeviceptr>(gate_.get()), ticket_,
                                       CU_STREAM_WAIT_VALUE_EQ),
          "holding the stream");
    fill(flush_.span(), 0);
    check(driver().cuEventRecord(start_.get(), nullptr), "recording an event");
    enqueue();
    check(driver().cuEventRecord(stop_.get(), nullptr), "recording an event");
  }
  check(driver().cuEventSynchronize(stop_.get()), "running a kernel");
  float milliseconds = 0;
  check(driver().cuEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading a time");
  return 1000.0 * milliseconds;
}

}  // namespace autotune::runtime
