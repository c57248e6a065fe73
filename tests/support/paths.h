#pragma once

#include <filesystem>

namespace autotune::testing {

std::filesystem::path test_program_folder();  // holds test_program.h and nothing else
std::filesystem::path cuda_root();            // of the toolkit that the tool would find
std::filesystem::path nvcc_program();
std::filesystem::path clang_resources();  // holds include/ with Clang's own headers
std::filesystem::path kernels_folder();   // the sample programs

}  // namespace autotune::testing
