add_executable(nvcc_stage stage.cpp)
target_link_libraries(nvcc_stage PRIVATE autotune_test_support llvm_support Boost::headers)

add_library(nvcc_preload MODULE preload.cpp)
target_compile_definitions(nvcc_preload PRIVATE AUTOTUNE_NVCC_STAGE="$<TARGET_FILE:nvcc_stage>")
set_target_properties(nvcc_preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(nvcc_preload nvcc_stage)

# ctest reads this, and every test inherits its environment. LD_PRELOAD cannot name a path with a space or a colon.
file(GENERATE OUTPUT environment.cmake CONTENT [[
if(DEFINED ENV{AUTOTUNE_TEST_CACHE})
elseif(IS_ABSOLUTE "$ENV{XDG_CACHE_HOME}")
  set(ENV{AUTOTUNE_TEST_CACHE} "$ENV{XDG_CACHE_HOME}/cuda-autotune-tests")
else()
  set(ENV{AUTOTUNE_TEST_CACHE} "$ENV{HOME}/.cache/cuda-autotune-tests")
endif()
set(preload "$<TARGET_FILE:nvcc_preload>")
if("$ENV{AUTOTUNE_TEST_CACHE}" MATCHES . AND EXISTS "${preload}" AND NOT preload MATCHES "[ :]")
  set(ENV{LD_PRELOAD} "${preload}")
endif()
# Page faults are a sixth of a compiler's time. With this, malloc asks for huge pages.
if(NOT DEFINED ENV{GLIBC_TUNABLES})
  set(ENV{GLIBC_TUNABLES} glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216)
endif()
]])
set_property(DIRECTORY .. APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)

add_executable(build_cache_test cache_test.cpp)
target_link_libraries(build_cache_test PRIVATE autotune_test_support GTest::gmock_main)
target_compile_definitions(build_cache_test PRIVATE AUTOTUNE_NVCC_PRELOAD="$<TARGET_FILE:nvcc_preload>")
add_dependencies(build_cache_test nvcc_preload)
gtest_discover_tests(build_cache_test)
