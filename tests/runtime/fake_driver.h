// A stand-in for libcuda.so.1, which the runtime loads in the real one's place once a program is linked with it. GPU
// memory is host memory, kernels are host functions that run as they are launched, and time is made up.
#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "runtime/launch_rule.h"

namespace autotune::testing {

// A CUfunction points to one.
struct FakeKernel {
  std::function<void(const LaunchShape& shape, void** arguments)> run;
  std::array<double, 2> microseconds_a_block{1, 1};  // on each GPU
  int registers = 32;
  int most_threads = 1024;
  int static_shared_bytes = 0;
  bool fails_to_launch = false;
  bool faults = false;

  std::atomic<int> most_dynamic_bytes = 48 << 10;
  std::atomic<int> launches = 0;
  std::atomic<CUstream> last_stream = nullptr;
};

struct FakeDriver {
  int version = 13000;
  std::atomic<bool> is_busy = false;  // no event is ready
  std::atomic<bool> events_fail = false;
  std::atomic<CUstream> captured_stream = nullptr;
  std::size_t largest_allocation = SIZE_MAX;
  const void* allocation_start = nullptr;  // no copy may read across it

  // Modules have each of these under every mangled name that contains its key.
  std::map<std::string, FakeKernel> kernels;
  std::map<std::string, std::string> variables;
  // If set, it is asked in place of `kernels`. The image is the one that the module was loaded from.
  std::function<FakeKernel*(const char* image, const std::string& name)> find_kernel;

  std::atomic<int> waits = 0;  // calls that block until the GPU has done something
  std::atomic<int> events_recorded = 0;
  std::atomic<int> live_events = 0;
  std::atomic<int> live_allocations = 0;
  std::atomic<std::size_t> bytes_allocated = 0;  // ever
  std::atomic<bool> capture_is_broken = false;
};

FakeDriver& fake_driver();
void reset_fake_driver();

// Makes a context current on this thread. Odd ones are on the first GPU, even ones on the second, and 0 is none.
void enter_fake_context(unsigned id);

// Null for any other name than those in tuner/worker/accuracy.cu.
FakeKernel* accuracy_kernel(const std::string& name);

CUresult launch_fake_kernel(FakeKernel& kernel, const LaunchShape& shape, CUstream stream, void** arguments);

}  // namespace autotune::testing
