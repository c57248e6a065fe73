cmake_minimum_required(VERSION 3.25)
project(CudaAutotune VERSION 0.1.0 LANGUAGES C CXX)

option(AUTOTUNE_WERROR "Treat compiler warnings as errors" OFF)
option(AUTOTUNE_TESTS "Build the tests" ON)
set(AUTOTUNE_CONDA_PREFIX "" CACHE PATH "The conda environment that has the compiler and the libraries, if one does")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Toolkit.cmake)
include(cmake/EmbedKernel.cmake)

add_subdirectory(runtime)
add_subdirectory(rewriter)
add_subdirectory(tuner)
include(cmake/Install.cmake)
include(cmake/Notices.cmake)

if(AUTOTUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
