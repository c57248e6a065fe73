find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

add_subdirectory(executor)
add_subdirectory(support)
add_subdirectory(nvcc_cache)
add_subdirectory(parsers)
add_subdirectory(rewriter)
add_subdirectory(fuzz)
add_subdirectory(runtime)
add_subdirectory(tuner)
add_subdirectory(install)

file(GLOB samples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.cu)
foreach(sample IN LISTS samples)
  get_filename_component(name ${sample} NAME_WE)
  add_test(NAME SampleCompiles.${name} COMMAND ${AUTOTUNE_NVCC} -arch=sm_90 -Werror all-warnings -c ${sample} -o ${name}.o)
endforeach()

add_test(NAME Example.BareKernel
         COMMAND cuda-autotune flip.cu --entry FlipTiles --launch launch.toml --no-gpu --keep-launch --no-cache --verbose --out ${CMAKE_CURRENT_BINARY_DIR}/flip
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples/bare_kernel)
set_tests_properties(Example.BareKernel PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache
                     PASS_REGULAR_EXPRESSION "\\+  out\\[pixel\\] = tile\\[FlipTiles_tile_" FAIL_REGULAR_EXPRESSION "cuda-autotune: ")

add_test(NAME Example.MakefileProject
         COMMAND cuda-autotune --all --build "make NVCC=${AUTOTUNE_NVCC}" --param kRows=2 --no-gpu --no-cache --only unroll --out ${CMAKE_CURRENT_BINARY_DIR}/product
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples/makefile_project)
set_tests_properties(Example.MakefileProject PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache
                     PASS_REGULAR_EXPRESSION "1 were tried and 0 of those dropped" FAIL_REGULAR_EXPRESSION "cuda-autotune: |cannot be built")

add_test(NAME Example.WholeProgram COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/whole_program_test.sh $<TARGET_FILE:cuda-autotune>
                                           ${PROJECT_SOURCE_DIR}/examples/whole_program ${AUTOTUNE_CUDA_PROGRAMS})
