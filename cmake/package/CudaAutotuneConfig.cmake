# find_package(CudaAutotune) gives the library CudaAutotune::runtime, the program CudaAutotune::tuner and the function
# cuda_autotune_variants(). The package may be unpacked anywhere.
if(CMAKE_VERSION VERSION_LESS 3.20)
  set(CudaAutotune_FOUND FALSE)
  set(CudaAutotune_NOT_FOUND_MESSAGE "CudaAutotune needs CMake 3.20 or later")
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit 12.4)
find_dependency(Threads)

if(NOT TARGET CudaAutotune::runtime)
  get_filename_component(_cuda_autotune_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(CudaAutotune::runtime STATIC IMPORTED)
  set_target_properties(
    CudaAutotune::runtime
    PROPERTIES IMPORTED_LOCATION "${_cuda_autotune_prefix}/lib/libcuda-autotune-runtime.a"
               IMPORTED_LINK_INTERFACE_LANGUAGES CXX
               INTERFACE_COMPILE_FEATURES cxx_std_17
               INTERFACE_INCLUDE_DIRECTORIES "${_cuda_autotune_prefix}/include;${CUDAToolkit_INCLUDE_DIRS}"
               INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS}")
  add_executable(CudaAutotune::tuner IMPORTED)
  set_target_properties(CudaAutotune::tuner PROPERTIES IMPORTED_LOCATION "${_cuda_autotune_prefix}/bin/cuda-autotune")
  unset(_cuda_autotune_prefix)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/CudaAutotuneVariants.cmake")
