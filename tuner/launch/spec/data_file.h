// A buffer's contents in a file: raw bytes, or NumPy's .npy format.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "rewriter/kernel_info.h"

namespace autotune::tuner {

struct DataFile {
  std::filesystem::path path;
  std::size_t start = 0;  // past the header
  std::size_t bytes = 0;
  std::optional<rewriter::Scalar> type;  // only a .npy file says
};

// Reads no more than the header. Throws std::runtime_error.
DataFile inspect_data_file(const std::filesystem::path& path);

}  // namespace autotune::tuner
