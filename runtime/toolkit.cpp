#include "runtime/toolkit.h"

#include <cuda.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "runtime/error.h"
#include "runtime/shared_library.h"

namespace autotune::runtime {

namespace fs = std::filesystem;

Toolkit Toolkit::find() {
  std::vector<fs::path> folders;
  if (const char* path = std::getenv("PATH")) {
    std::istringstream list(path);
    for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  }
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(fs::path(home) / "bin");
  folders.emplace_back("/usr/local/cuda/bin");

  for (const fs::path& folder : folders) {
    const fs::path nvcc = folder / "nvcc";
    if (access(nvcc.c_str(), X_OK) != 0) continue;
    // A compiler cache can stand on PATH under nvcc's name, with no toolkit around it.
    const Toolkit toolkit{fs::canonical(nvcc).parent_path().parent_path()};
    if (fs::exists(toolkit.nvcc()) && fs::exists(toolkit.root / "include/cuda.h")) return toolkit;
  }
  throw Error("no CUDA toolkit found: put its nvcc on PATH, or set CUDA_HOME");
}

Toolkit Toolkit::find_for_nvrtc() try { return find(); } catch (const Error&) {
  const auto has_headers = [](const fs::path& folder) { return fs::exists(folder / "include/math_constants.h"); };
  if (const char* home = std::getenv("CUDA_HOME"); home != nullptr && has_headers(home)) return {home};
  if (has_headers("/usr/local/cuda")) return {"/usr/local/cuda"};
  const fs::path nvrtc = SharedLibrary(Toolkit{"/usr/local/cuda"}.library("nvrtc")).path();
  if (has_headers(nvrtc.parent_path().parent_path())) return {nvrtc.parent_path().parent_path()};
  throw Error("NVRTC needs the CUDA toolkit's headers, and there are none beside " + nvrtc.string() +
              ": set CUDA_HOME");
}

fs::path Toolkit::library(std::string_view name) const {
  std::string file = "lib" + std::string(name) + ".so." + std::to_string(CUDA_VERSION / 1000);
  for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
    if (fs::exists(root / folder / file)) return root / folder / file;
  }
  return file;
}

}  // namespace autotune::runtime
