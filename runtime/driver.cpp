#include "runtime/driver.h"

namespace autotune::runtime {

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const char* words = nullptr;
  driver().cuGetErrorString(result, &words);
  throw DriverError(result, std::string(action) + ": " + (words ? words : "CUDA error " + std::to_string(result)));
}

}  // namespace autotune::runtime
