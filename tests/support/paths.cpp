#include "tests/support/paths.h"

#include "runtime/toolkit.h"

namespace autotune::testing {

std::filesystem::path test_program_folder() { return AUTOTUNE_SOURCE_DIR "/tests/support/program"; }
std::filesystem::path cuda_root() { return runtime::Toolkit::find().root; }
std::filesystem::path nvcc_program() { return runtime::Toolkit::find().nvcc(); }
std::filesystem::path clang_resources() { return AUTOTUNE_CLANG_RESOURCES; }
std::filesystem::path kernels_folder() { return AUTOTUNE_SOURCE_DIR "/kernels"; }

}  // namespace autotune::testing
