#pragma once

#include <cuda.h>

#include <cstddef>
#include <span>
#include <string>

#include "runtime/launch_rule.h"
#include "runtime/memory.h"

namespace autotune::runtime {

// What a launch asks for beyond its shape.
struct LaunchManner {
  bool is_cooperative = false;
  Dim3 cluster;  // in blocks

  bool is_plain() const { return !is_cooperative && cluster.volume() == 1; }
};

// A kernel, valid while its Module lives.
class Function {
 public:
  explicit Function(CUfunction handle) : handle_(handle) {}

  int attribute(CUfunction_attribute which) const;
  // False if the driver refuses the value.
  bool set_attribute(CUfunction_attribute which, int value) const;

  // The most threads that its registers and launch bounds allow in a block.
  unsigned largest_block() const;

  // Opts in to this much dynamic shared memory. False if the GPU has too little.
  bool allow_shared_bytes(std::size_t bytes) const;

  // Queues the kernel. `arguments` point to the values.
  void launch(const LaunchShape& shape, std::span<void*> arguments, CUstream stream = nullptr) const;
  void launch(const LaunchShape& shape, const LaunchManner& manner, std::span<void*> arguments) const;

 private:
  CUfunction handle_;
};

// A cubin, a fat binary or PTX, loaded into the current context. Names are the mangled ones.
class Module {
 public:
  explicit Module(const std::string& cubin);
  // Of kernels that are built into this program. A driver or a GPU that is too old for their machine code compiles the
  // PTX, which ends in a zero.
  Module(const void* machine_code, const void* ptx);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Function function(const std::string& name) const;
  DeviceSpan global(const std::string& name) const;

 private:
  CUmodule handle_ = nullptr;
};

}  // namespace autotune::runtime
