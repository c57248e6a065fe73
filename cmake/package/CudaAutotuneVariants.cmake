# cuda_autotune_variants(TARGETS target... SOURCE file ENTRY kernel [NO_GPU] [OPTIONS option...])
#
# Runs cuda-autotune as a build step, so that the targets can #include "NAME/variants.cuh", and links them with the
# runtime. NAME is ENTRY with an underscore for each run of punctuation. The tuner gets the first target's include
# folders, definitions and CUDA_STANDARD, and then OPTIONS.
cmake_policy(VERSION 3.20...3.25)

function(cuda_autotune_variants)
  cmake_parse_arguments(PARSE_ARGV 0 arg "NO_GPU" "SOURCE;ENTRY" "TARGETS;OPTIONS")
  if(NOT arg_TARGETS OR NOT arg_SOURCE OR NOT arg_ENTRY OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: cuda_autotune_variants(TARGETS target... SOURCE file ENTRY kernel [NO_GPU] "
                        "[OPTIONS option...])")
  endif()
  list(GET arg_TARGETS 0 first)
  get_filename_component(source "${arg_SOURCE}" ABSOLUTE)
  string(REGEX MATCHALL "[A-Za-z0-9_]+" words "${arg_ENTRY}")
  list(JOIN words _ name)
  set(root "${CMAKE_CURRENT_BINARY_DIR}/cuda-autotune/${first}")
  set(header "${root}/include/${name}/variants.cuh")

  # The source may include headers that are yet to be written, this one among them. The tuner reads these in their place.
  file(CONFIGURE OUTPUT "${root}/stand-ins/${name}/variants.cuh" CONTENT [[
#pragma once
#include <cuda_autotune/format1.h>
static auto @name@_variants = cuda_autotune::detail::alone<@arg_ENTRY@>(@arg_ENTRY@);
]] @ONLY)

  # The tuner has the toolkit's and the runtime's folders already, and must not take their headers for the user's.
  get_target_property(known CudaAutotune::runtime INTERFACE_INCLUDE_DIRECTORIES)
  string(REGEX REPLACE "[][^$.*+?()|]" "\\\\\\0" pattern "${known}")
  list(JOIN pattern "|" pattern)
  set(folders "$<FILTER:$<TARGET_PROPERTY:${first},INCLUDE_DIRECTORIES>,EXCLUDE,^(${pattern})(/cccl)?$>")
  set(defines "$<TARGET_PROPERTY:${first},COMPILE_DEFINITIONS>")
  set(standard "$<TARGET_PROPERTY:${first},CUDA_STANDARD>")
  set(flags
      "-I${root}/stand-ins"
      "$<$<BOOL:${folders}>:-I$<JOIN:${folders},$<SEMICOLON>-I>>"
      "$<$<BOOL:${defines}>:-D$<JOIN:${defines},$<SEMICOLON>-D>>"
      "$<$<BOOL:${standard}>:--std=c++${standard}>")
  if(arg_NO_GPU)
    list(PREPEND arg_OPTIONS --no-gpu)
  endif()

  list(GET known 0 runtime_headers)
  # In a conda environment that is a link, through which nvcc does not find its own headers.
  file(REAL_PATH "${CUDAToolkit_BIN_DIR}/nvcc" nvcc)
  add_custom_command(
    OUTPUT "${header}"
    COMMAND "${nvcc}" -x cu -MM -MT "${header}" -MF "${root}/${name}.d" "${flags}"
            "-I${runtime_headers}" -DCUDA_AUTOTUNE_TUNING "${source}"
    COMMAND "${CMAKE_COMMAND}" -E env "PATH=${CUDAToolkit_BIN_DIR}:$ENV{PATH}" "$<TARGET_FILE:CudaAutotune::tuner>"
            "${source}" --entry "${arg_ENTRY}" --out "${root}/include/${name}" "${flags}" ${arg_OPTIONS}
    DEPENDS "${source}" CudaAutotune::tuner
    DEPFILE "${root}/${name}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Tuning ${arg_ENTRY}"
    # Ninja then tunes one kernel at a time, so that none disturbs another's timing.
    USES_TERMINAL COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${first}_${name}_variants DEPENDS "${header}")

  foreach(target IN LISTS arg_TARGETS)
    add_dependencies(${target} ${first}_${name}_variants)
    target_include_directories(${target} PRIVATE "${root}/include")
    target_link_libraries(${target} PRIVATE CudaAutotune::runtime)
  endforeach()
endfunction()
