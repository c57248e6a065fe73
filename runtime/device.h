#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>

namespace autotune::runtime {

struct Device {
  CUdevice handle = 0;
  std::string name;
  std::string arch;  // such as sm_90
  std::size_t l2_bytes = 0;
  int multiprocessors = 0;
  std::size_t most_shared_bytes = 0;  // that a block can opt in to

  // The first GPU that CUDA_VISIBLE_DEVICES leaves. Throws Error if there is none, or no driver.
  static Device first();
  // That of this thread's context.
  static Device current();

  std::size_t memory_bytes() const;
  // The same in every process, and for no other GPU or MIG instance.
  std::string id() const;
};

// Makes the device's primary context current on this thread. It must outlive everything made in it.
class Context {
 public:
  explicit Context(const Device& device);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  CUcontext handle() const { return handle_; }

 private:
  CUdevice device_;
  CUcontext handle_ = nullptr;
};

// Waits for all queued work. Throws DriverError if a kernel faulted, after which the process can use the GPU no more.
void synchronize();

}  // namespace autotune::runtime
