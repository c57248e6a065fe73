#pragma once

#include <filesystem>
#include <string_view>

namespace autotune::runtime {

// An installed CUDA toolkit.
struct Toolkit {
  std::filesystem::path root;

  // The toolkit of the nvcc on PATH, or else the one in CUDA_HOME or /usr/local/cuda. Throws Error.
  static Toolkit find();

  // The same, or else a folder that has NVRTC and the headers but no nvcc: CUDA_HOME, /usr/local/cuda, or the one above
  // the NVRTC that the dynamic loader finds. Throws Error.
  static Toolkit find_for_nvrtc();

  std::filesystem::path nvcc() const { return root / "bin/nvcc"; }

  // The library called `name`, such as "nvrtc", in the major version that this code was built for. If the toolkit
  // lacks it, the result is a bare file name, for the dynamic loader to search for.
  std::filesystem::path library(std::string_view name) const;
};

}  // namespace autotune::runtime
