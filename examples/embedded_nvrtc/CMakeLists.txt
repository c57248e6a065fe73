# A program that is built by a plain C++ compiler, for no GPU in particular. Its kernel and the finalists are embedded as
# source, and NVRTC compiles them on first use.
#
#   cmake -B build -DCMAKE_PREFIX_PATH=PACKAGE && cmake --build build && build/accumulate
cmake_minimum_required(VERSION 3.20)
project(EmbeddedNvrtc LANGUAGES CXX)

find_package(CudaAutotune REQUIRED)

add_executable(accumulate main.cpp)
target_link_libraries(accumulate PRIVATE CUDA::cudart_static)
cuda_autotune_variants(TARGETS accumulate SOURCE accumulate.cu ENTRY AddTransposed NO_GPU
                       OPTIONS --grid 64,64 --block 32,32 --arg side=2048)
