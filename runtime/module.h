#pragma once

#include <cuda.h>

#include <cstddef>
#include <span>
#include <string>

#include "runtime/launch_rule.h"
#include "runtime/memory.h"

namespace autotune::runtime {

// A kernel, valid while its Module lives.
class Function {
 public:
  explicit Function(CUfunction handle) : handle_(handle) {}

  // The most threads that its registers and launch bounds allow in a block.
  unsigned largest_block() const;

  // Opts in to this much dynamic shared memory. False if the GPU has too little.
  bool allow_shared_bytes(std::size_t bytes) const;

  // Queues the kernel on the default stream. `arguments` point to the values.
  void launch(const LaunchShape& shape, std::span<void*> arguments) const;

 private:
  CUfunction handle_;
};

// A cubin, loaded into the current context. Names are the mangled ones.
class Module {
 public:
  explicit Module(const std::string& cubin);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Function function(const std::string& name) const;
  DeviceSpan global(const std::string& name) const;

 private:
  CUmodule handle_ = nullptr;
};

}  // namespace autotune::runtime
