#include "runtime/driver_release.h"

#include <sys/stat.h>

#include "runtime/driver.h"

namespace autotune::runtime {

std::string driver_release() {
  int version = 0;
  check(driver().cuDriverGetVersion(&version), "reading the driver's version");
  // That number only tells the CUDA version. The driver's own release is in the name of its file, as in
  // libcuda.so.580.65.06, which all nodes of a cluster agree on.
  const std::filesystem::path file = driver().library.path();
  const std::string name = file.filename();
  std::string release = std::to_string(version) + ", " + name;
  if (name != "libcuda.so" && !(name + '.').starts_with("libcuda.so.1.")) return release;

  // Under WSL and on Jetson it is libcuda.so.1 or libcuda.so.1.1 in every release, but an update replaces the file.
  struct stat status{};
  stat(file.c_str(), &status);
  return release + ", " + std::to_string(status.st_size) + " bytes, written at " + std::to_string(status.st_mtime);
}

}  // namespace autotune::runtime
