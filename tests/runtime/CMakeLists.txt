add_executable(runtime_test compiler_test.cpp race_test.cpp statistics_test.cpp)
target_link_libraries(runtime_test PRIVATE autotune_runtime GTest::gtest_main GTest::gmock)
gtest_discover_tests(runtime_test)

# A test program that needs a GPU. The package can carry it to a machine that has one, so it must find what it needs
# from its own place in bin/.
function(add_gpu_test name library)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${library} GTest::gtest_main GTest::gmock)
  gtest_discover_tests(${name} PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
  install(TARGETS ${name} DESTINATION bin COMPONENT gpu-tests EXCLUDE_FROM_ALL)
endfunction()

add_gpu_test(runtime_gpu_test autotune_runtime runtime_gpu_test.cpp)
target_include_directories(runtime_gpu_test SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/runtime)

# The fake has what it defines, and a stub that fails for everything else that the runtime imports.
set(driver_header ${PROJECT_SOURCE_DIR}/runtime/driver.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${driver_header})
file(READ ${driver_header} imports)
string(REGEX MATCHALL "AUTOTUNE_IMPORT\\(library, [A-Za-z0-9_]+\\)" imports "${imports}")
list(JOIN imports "\n" imports)
file(CONFIGURE OUTPUT driver_stubs.cpp CONTENT [[
#include <cuda.h>
extern "C" CUresult not_supported() { return CUDA_ERROR_NOT_SUPPORTED; }
#define STUB(name) asm(".weak " #name "\n.set " #name ", not_supported");
#define AUTOTUNE_IMPORT(library, name) STUB(name)
@imports@
]] @ONLY)
add_library(fake_driver SHARED fake_accuracy.cpp fake_driver.cpp ${CMAKE_CURRENT_BINARY_DIR}/driver_stubs.cpp)
target_link_libraries(fake_driver PUBLIC cuda_headers)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY
                                                                          ${CMAKE_CURRENT_BINARY_DIR}/fake)

# Selection runs under ThreadSanitizer throughout, so its sources are compiled again.
file(GLOB select_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/select/*.cpp)
add_executable(selection_test cache_test.cpp selection_test.cpp trial_test.cpp ${select_sources})
target_compile_options(selection_test PRIVATE -fsanitize=thread -O0)
target_link_options(selection_test PRIVATE -fsanitize=thread)
target_include_directories(selection_test PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(selection_test PRIVATE fake_driver autotune_runtime autotune_test_support GTest::gtest_main
                                             GTest::gmock)
gtest_discover_tests(selection_test)

add_executable(variants_header_test variants_header_test.cpp)
target_link_libraries(variants_header_test PRIVATE rewriter_subject)
target_compile_definitions(
  variants_header_test
  PRIVATE AUTOTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" AUTOTUNE_FAKE_DRIVER="$<TARGET_FILE:fake_driver>"
          AUTOTUNE_RUNTIME_LIBRARY="$<TARGET_FILE:autotune_runtime>")
add_dependencies(variants_header_test fake_driver)
gtest_discover_tests(variants_header_test)

add_gpu_test(embedded_gpu_test autotune_runtime embedded_gpu_test.cpp)
target_link_libraries(embedded_gpu_test PRIVATE autotune_test_support nlohmann_json::nlohmann_json)
add_dependencies(embedded_gpu_test cuda-autotune)

set(installed_test ${CMAKE_CURRENT_SOURCE_DIR}/installed_test.sh ${PROJECT_BINARY_DIR} ${AUTOTUNE_CUDA_ROOT})
add_test(NAME Example.EmbeddedNvcc COMMAND ${installed_test} embedded_nvcc matmul matmul.cuh)
add_test(NAME Example.EmbeddedNvrtc COMMAND ${installed_test} embedded_nvrtc accumulate accumulate.cu)
