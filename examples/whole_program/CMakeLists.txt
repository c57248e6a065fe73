# A program of several files and kernels, for --all. It checks its own results and prints its GPU time.
#
#   cmake -B build -DCMAKE_CUDA_ARCHITECTURES=90 && cmake --build build && build/scores
#   cuda-autotune -p build --all --apply -- build/scores
#   cmake --build build && build/scores
cmake_minimum_required(VERSION 3.20)
project(WholeProgram LANGUAGES CXX CUDA)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_executable(scores main.cu product.cu columns.cu blend.cu reference.cpp)
