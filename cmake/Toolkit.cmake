# The CUDA toolkit. Only nvcc and the headers are used at build time: the libraries are loaded at run time.
find_program(AUTOTUNE_NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin REQUIRED)
file(REAL_PATH ${AUTOTUNE_NVCC} nvcc_path)
get_filename_component(AUTOTUNE_CUDA_PROGRAMS ${nvcc_path} DIRECTORY)
get_filename_component(AUTOTUNE_CUDA_ROOT ${AUTOTUNE_CUDA_PROGRAMS} DIRECTORY)
if(NOT EXISTS ${AUTOTUNE_CUDA_ROOT}/include/cuda.h)
  string(APPEND AUTOTUNE_CUDA_ROOT /targets/x86_64-linux) # as conda-forge lays it out
endif()

execute_process(COMMAND ${AUTOTUNE_NVCC} --version OUTPUT_VARIABLE nvcc_version COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release ([0-9]+)\\.[0-9]+" nvcc_release "${nvcc_version}")
if(NOT CMAKE_MATCH_1 EQUAL 13)
  message(FATAL_ERROR "CUDA 13 is needed, and ${AUTOTUNE_NVCC} is of ${nvcc_release}. Set AUTOTUNE_NVCC to another.")
endif()

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${AUTOTUNE_CUDA_ROOT}/include)
if(NOT EXISTS ${AUTOTUNE_CUDA_ROOT}/include/cupti.h)
  target_include_directories(cuda_headers SYSTEM INTERFACE ${AUTOTUNE_CUDA_ROOT}/extras/CUPTI/include)
endif()
