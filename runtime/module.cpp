#include "runtime/module.h"

#include <vector>

#include "runtime/driver.h"

namespace autotune::runtime {

int Function::attribute(CUfunction_attribute which) const {
  int value = 0;
  check(driver().cuFuncGetAttribute(&value, which, handle_), "reading a kernel's limits");
  return value;
}

bool Function::set_attribute(CUfunction_attribute which, int value) const {
  return driver().cuFuncSetAttribute(handle_, which, value) == CUDA_SUCCESS;
}

unsigned Function::largest_block() const { return attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK); }

bool Function::allow_shared_bytes(std::size_t bytes) const {
  constexpr CUfunction_attribute kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  return bytes <= static_cast<std::size_t>(attribute(kLimit)) || set_attribute(kLimit, static_cast<int>(bytes));
}

void Function::launch(const LaunchShape& shape, std::span<void*> arguments, CUstream stream) const {
  check(driver().cuLaunchKernel(handle_, shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x, shape.block.y,
                                shape.block.z, shape.shared_bytes, stream, arguments.data(), nullptr),
        "launching a kernel");
}

void Function::launch(const LaunchShape& shape, const LaunchManner& manner, std::span<void*> arguments) const {
  if (manner.is_plain()) return launch(shape, arguments);
  std::vector<CUlaunchAttribute> attributes;
  if (manner.is_cooperative) attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}});
  if (const Dim3& cluster = manner.cluster; cluster.volume() > 1) {
    set_attribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    attributes.push_back(
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value = {.clusterDim = {cluster.x, cluster.y, cluster.z}}});
  }
  const CUlaunchConfig config{shape.grid.x,
                              shape.grid.y,
                              shape.grid.z,
                              shape.block.x,
                              shape.block.y,
                              shape.block.z,
                              static_cast<unsigned>(shape.shared_bytes),
                              nullptr,
                              attributes.data(),
                              static_cast<unsigned>(attributes.size())};
  check(driver().cuLaunchKernelEx(&config, handle_, arguments.data(), nullptr), "launching a kernel");
}

Module::Module(const std::string& cubin) {
  check(driver().cuModuleLoadData(&handle_, cubin.data()), "loading a cubin");
}

Module::Module(const void* machine_code, const void* ptx) {
  if (driver().cuModuleLoadData(&handle_, machine_code) != CUDA_SUCCESS)
    check(driver().cuModuleLoadData(&handle_, ptx), "loading the tool's own kernels");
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
