#include "tests/support/paths.h"

namespace autotune::testing {

std::filesystem::path test_program_folder() { return AUTOTUNE_SOURCE_DIR "/tests/support/program"; }
std::filesystem::path cuda_root() { return AUTOTUNE_CUDA_ROOT; }
std::filesystem::path clang_resources() { return AUTOTUNE_CLANG_RESOURCES; }
std::filesystem::path kernels_folder() { return AUTOTUNE_SOURCE_DIR "/kernels"; }

}  // namespace autotune::testing
