#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace autotune::runtime {

// An installed CUDA toolkit.
struct Toolkit {
  std::filesystem::path root;  // holds include/. In a conda environment it is targets/x86_64-linux.

  // As CUDA_VERSION counts.
  static constexpr int kOldest = 12040;
  static constexpr int kFirstUnknown = 14000;

  // The first toolkit of a version between those: on PATH, in CUDA_HOME, in the package's
  // lib/cuda-autotune/toolkit, in NVIDIA's wheels beside the package's own, or in /usr/local/cuda. Throws Error.
  static Toolkit find();
  // The same for a package in that folder.
  static Toolkit find_for(const std::filesystem::path& prefix);

  // For applications, which lie outside the package. It also takes a folder that has NVRTC and the headers but no nvcc:
  // CUDA_HOME, /usr/local/cuda, or the one above the NVRTC that the dynamic loader finds. Throws Error.
  static Toolkit find_for_nvrtc();

  // From its headers, or 0 if it has none.
  int version() const;

  // With links followed, since nvcc does not find its parts through one. The toolkit's other programs lie beside it.
  std::filesystem::path nvcc() const;

  // The PATH to run nvcc with. It compiles with a GCC that lies beside it, but asks the one on PATH for its version.
  std::string path_for_nvcc() const;

  // The library called `name`, such as "nvrtc", in the toolkit's major version. If the toolkit
  // lacks it, the result is a bare file name, for the dynamic loader to search for.
  std::filesystem::path library(std::string_view name) const;
};

// Such as 12.4, for 12040.
std::string version_text(int version);

}  // namespace autotune::runtime
