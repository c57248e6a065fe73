#include "runtime/interval.h"

#include "runtime/driver.h"

namespace autotune::runtime {

Interval::Event Interval::make_event() {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "creating an event");
  return {event, driver().cuEventDestroy};
}

void Interval::start(CUstream stream) { check(driver().cuEventRecord(start_.get(), stream), "recording an event"); }

void Interval::stop(CUstream stream) { check(driver().cuEventRecord(stop_.get(), stream), "recording an event"); }

std::optional<double> Interval::poll() const {
  const CUresult state = driver().cuEventQuery(stop_.get());
  if (state == CUDA_ERROR_NOT_READY) return std::nullopt;
  check(state, "running a kernel");
  return read();
}

double Interval::wait() const {
  check(driver().cuEventSynchronize(stop_.get()), "running a kernel");
  return read();
}

double Interval::read() const {
  float milliseconds = 0;
  check(driver().elapsed_time(&milliseconds, start_.get(), stop_.get()), "reading a time");
  return 1000.0 * milliseconds;
}

}  // namespace autotune::runtime
