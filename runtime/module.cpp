#include "runtime/module.h"

#include "runtime/driver.h"

namespace autotune::runtime {

unsigned Function::largest_block() const {
  int threads = 0;
  check(driver().cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, handle_),
        "reading a kernel's limits");
  return threads;
}

bool Function::allow_shared_bytes(std::size_t bytes) const {
  constexpr CUfunction_attribute kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  int allowed = 0;
  check(driver().cuFuncGetAttribute(&allowed, kLimit, handle_), "reading a kernel's limits");
  return bytes <= static_cast<std::size_t>(allowed) ||
         driver().cuFuncSetAttribute(handle_, kLimit, static_cast<int>(bytes)) == CUDA_SUCCESS;
}

void Function::launch(const LaunchShape& shape, std::span<void*> arguments) const {
  check(driver().cuLaunchKernel(handle_, shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x, shape.block.y,
                                shape.block.z, shape.shared_bytes, nullptr, arguments.data(), nullptr),
        "launching a kernel");
}

Module::Module(const std::string& cubin) {
  check(driver().cuModuleLoadData(&handle_, cubin.data()), "loading a cubin");
}

Module::~Module() { driver().cuModuleUnload(handle_); }

Function Module::function(const std::string& name) const {
  CUfunction function = nullptr;
  check(driver().cuModuleGetFunction(&function, handle_, name.c_str()), "looking up " + name);
  return Function(function);
}

DeviceSpan Module::global(const std::string& name) const {
  DeviceSpan span;
  check(driver().cuModuleGetGlobal(&span.address, &span.bytes, handle_, name.c_str()), "looking up " + name);
  return span;
}

}  // namespace autotune::runtime
