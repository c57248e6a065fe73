#include "runtime/driver.h"

#include "runtime/toolkit.h"

namespace autotune::runtime {
namespace {

void require_version(decltype(&cuDriverGetVersion) get_version, int needed) {
  int version = 0;
  if (get_version(&version) != CUDA_SUCCESS || version >= needed) return;
  throw DriverError(CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                    "the NVIDIA driver is too old: it is for CUDA " + version_text(version) +
                        ", so update it to one for CUDA " + version_text(needed) + " or later");
}

// The version comes first, since an older driver may lack functions, and the loader's word on that names no cause.
Driver load() {
  const SharedLibrary library("libcuda.so.1");
  AUTOTUNE_IMPORT(library, cuDriverGetVersion);
  require_version(cuDriverGetVersion, Toolkit::kOldest);
  return {library};
}

}  // namespace

const Driver& driver() {
  static const Driver loaded = load();
  return loaded;
}

void require_driver_for(int toolkit_version) {
  require_version(driver().cuDriverGetVersion, toolkit_version / 1000 * 1000);
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const char* words = nullptr;
  driver().cuGetErrorString(result, &words);
  throw DriverError(result, std::string(action) + ": " + (words ? words : "CUDA error " + std::to_string(result)));
}

}  // namespace autotune::runtime
