# A program that is built by nvcc, with its kernel's finalists compiled in.
#
#   cmake -B build -DCMAKE_PREFIX_PATH=PACKAGE -DCMAKE_CUDA_ARCHITECTURES=90 && cmake --build build && build/matmul
cmake_minimum_required(VERSION 3.20)
project(EmbeddedNvcc LANGUAGES CXX CUDA)
set(CMAKE_CUDA_STANDARD 17)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(CudaAutotune REQUIRED)

add_executable(matmul matmul.cu)
add_executable(benchmark benchmark.cu)

# Where the build machine has a GPU, the tuner runs matmul.cu and verifies the finalists.
cuda_autotune_variants(TARGETS matmul benchmark SOURCE matmul.cu ENTRY MatMul)
