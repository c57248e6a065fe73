// The CUDA driver, loaded on first use so that a program starts on a machine without one.
#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

#include "runtime/error.h"
#include "runtime/shared_library.h"

namespace autotune::runtime {

struct Driver {
  SharedLibrary library{"libcuda.so.1"};

  AUTOTUNE_IMPORT(library, cuInit);
  AUTOTUNE_IMPORT(library, cuDriverGetVersion);
  AUTOTUNE_IMPORT(library, cuGetErrorString);
  AUTOTUNE_IMPORT(library, cuDeviceGet);
  AUTOTUNE_IMPORT(library, cuDeviceGetAttribute);
  AUTOTUNE_IMPORT(library, cuDeviceGetName);
  AUTOTUNE_IMPORT(library, cuDeviceGetUuid);
  AUTOTUNE_IMPORT(library, cuDeviceTotalMem);
  AUTOTUNE_IMPORT(library, cuDevicePrimaryCtxRetain);
  AUTOTUNE_IMPORT(library, cuDevicePrimaryCtxRelease);
  AUTOTUNE_IMPORT(library, cuCtxGetCurrent);
  AUTOTUNE_IMPORT(library, cuCtxGetDevice);
  AUTOTUNE_IMPORT(library, cuCtxGetId);
  AUTOTUNE_IMPORT(library, cuCtxSetCurrent);
  AUTOTUNE_IMPORT(library, cuCtxSynchronize);

  AUTOTUNE_IMPORT(library, cuMemAlloc);
  AUTOTUNE_IMPORT(library, cuMemFree);
  AUTOTUNE_IMPORT(library, cuMemHostAlloc);
  AUTOTUNE_IMPORT(library, cuMemFreeHost);
  AUTOTUNE_IMPORT(library, cuMemGetAddressRange);
  AUTOTUNE_IMPORT(library, cuPointerGetAttribute);
  AUTOTUNE_IMPORT(library, cuMemcpy);
  AUTOTUNE_IMPORT(library, cuMemcpyAsync);
  AUTOTUNE_IMPORT(library, cuMemcpyHtoD);
  AUTOTUNE_IMPORT(library, cuMemcpyDtoH);
  AUTOTUNE_IMPORT(library, cuMemcpyDtoD);
  AUTOTUNE_IMPORT(library, cuMemsetD8);

  AUTOTUNE_IMPORT(library, cuModuleLoadData);
  AUTOTUNE_IMPORT(library, cuModuleUnload);
  AUTOTUNE_IMPORT(library, cuModuleGetFunction);
  AUTOTUNE_IMPORT(library, cuModuleGetGlobal);
  AUTOTUNE_IMPORT(library, cuKernelGetFunction);
  AUTOTUNE_IMPORT(library, cuFuncGetAttribute);
  AUTOTUNE_IMPORT(library, cuFuncSetAttribute);
  AUTOTUNE_IMPORT(library, cuFuncGetModule);
  AUTOTUNE_IMPORT(library, cuFuncGetParamInfo);
  AUTOTUNE_IMPORT(library, cuLaunchKernel);
  AUTOTUNE_IMPORT(library, cuLaunchKernelEx);

  AUTOTUNE_IMPORT(library, cuThreadExchangeStreamCaptureMode);
  AUTOTUNE_IMPORT(library, cuStreamCreate);
  AUTOTUNE_IMPORT(library, cuStreamDestroy);
  AUTOTUNE_IMPORT(library, cuStreamIsCapturing);
  AUTOTUNE_IMPORT(library, cuStreamSynchronize);
  AUTOTUNE_IMPORT(library, cuStreamWaitValue32);
  AUTOTUNE_IMPORT(library, cuEventCreate);
  AUTOTUNE_IMPORT(library, cuEventDestroy);
  AUTOTUNE_IMPORT(library, cuEventRecord);
  AUTOTUNE_IMPORT(library, cuEventQuery);
  AUTOTUNE_IMPORT(library, cuEventSynchronize);
  // The header's name for it is one that drivers have only from CUDA 12.8 on.
  decltype(&::cuEventElapsedTime) elapsed_time =
      reinterpret_cast<decltype(&::cuEventElapsedTime)>(library.find("cuEventElapsedTime"));
};

// Throws Error where no driver is installed.
const Driver& driver();

// Throws DriverError unless the driver runs the machine code of a toolkit of that version.
void require_driver_for(int toolkit_version);

class DriverError : public Error {
 public:
  DriverError(CUresult code, const std::string& message) : Error(message), code_(code) {}
  CUresult code() const { return code_; }

 private:
  CUresult code_;
};

// Throws DriverError, whose message is `action` and the driver's words.
void check(CUresult result, std::string_view action);

}  // namespace autotune::runtime
