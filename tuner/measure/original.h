#pragma once

#include <future>
#include <optional>
#include <string>

#include "rewriter/rewriter.h"
#include "tuner/measure/nvcc/nvcc.h"

namespace autotune::tuner {

// nvcc's build of the kernel as the user wrote it.
struct Original {
  // `file` is Nvcc::build_original(). Throws rewriter::InputError if nvcc rejects the kernel's own device code.
  static Original from(std::future<FileBuild> file, const Nvcc& nvcc, const rewriter::Kernel& kernel);

  std::optional<FileBuild> file;  // nothing if nvcc rejects the file
  std::string file_error;
  std::optional<FileBuild> slice;  // only where the file's build does not give the kernel
  Binary binary;
};

}  // namespace autotune::tuner
