#include "runtime/timer.h"

#include <algorithm>
#include <atomic>
#include <utility>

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

Timer::Timer(const Device& device) : Timer(kFlushesOfL2 * device.l2_bytes, make_gate()) {}

Timer::Timer(std::size_t flush_bytes, HostWord gate) : flush_(flush_bytes), gate_(std::move(gate)) {}

Timer Timer::without_gate(const Device& device, std::size_t most_bytes) {
  return {std::min(kFlushesOfL2 * device.l2_bytes, most_bytes), {nullptr, nullptr}};
}

Timer::HostWord Timer::make_gate() {
  void* word = nullptr;
  check(driver().cuMemHostAlloc(&word, sizeof(std::uint32_t), CU_MEMHOSTALLOC_DEVICEMAP), "pinning host memory");
  return {new (word) std::uint32_t{0}, driver().cuMemFreeHost};
}

double Timer::microseconds(const std::function<void()>& enqueue, bool flushes) {
  if (gate_) {
    const GateOpener opener{*gate_, ++ticket_};
    check(driver().cuStreamWaitValue32(nullptr, reinterpret_cast<CUdeviceptr>(gate_.get()), ticket_,
                                       CU_STREAM_WAIT_VALUE_EQ),
          "holding the stream");
    queue(enqueue, flushes);
  } else {
    queue(enqueue, flushes);
  }
  return interval_.wait();
}

void Timer::queue(const std::function<void()>& enqueue, bool flushes) {
  if (flushes) fill(flush_.span(), 0);
  interval_.start(nullptr);
  enqueue();
  interval_.stop(nullptr);
}

}  // namespace autotune::runtime
