#include "runtime/driver.h"

namespace autotune::runtime {
namespace {

// The version comes first, since an older driver may lack functions, and the loader's word on that names no cause. One
// that has them all would go on to reject the toolkit's machine code.
Driver load() {
  constexpr int kNeeded = CUDA_VERSION / 1000;
  const SharedLibrary library("libcuda.so.1");
  AUTOTUNE_IMPORT(library, cuDriverGetVersion);
  int version = 0;
  if (cuDriverGetVersion(&version) == CUDA_SUCCESS && version / 1000 < kNeeded) {
    throw DriverError(CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                      "the NVIDIA driver is too old: it is for CUDA " + std::to_string(version / 1000) + "." +
                          std::to_string(version % 1000 / 10) + ", so update it to one for CUDA " +
                          std::to_string(kNeeded) + " or later");
  }
  return {library};
}

}  // namespace

const Driver& driver() {
  static const Driver loaded = load();
  return loaded;
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const char* words = nullptr;
  driver().cuGetErrorString(result, &words);
  throw DriverError(result, std::string(action) + ": " + (words ? words : "CUDA error " + std::to_string(result)));
}

}  // namespace autotune::runtime
