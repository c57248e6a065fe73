# Runs CUDA programs on the CPU. The library itself is not sanitized; the programs that link it are.
add_library(autotune_executor STATIC block.cpp fiber.cpp global_memory.cpp launch.cpp shared_memory.cpp)

add_library(autotune_copy_plugin MODULE copy_plugin.cpp)
target_include_directories(autotune_copy_plugin SYSTEM PRIVATE ${llvm_include_dir})
set_target_properties(autotune_copy_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

find_program(AUTOTUNE_EXECUTOR_COMPILER clang++-22 REQUIRED)
execute_process(COMMAND ${AUTOTUNE_EXECUTOR_COMPILER} -print-runtime-dir OUTPUT_VARIABLE sanitizer_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

set(program_flags
    -std=c++17 -O0 -gline-tables-only -w -Wno-c++11-narrowing -fno-exceptions -fno-strict-aliasing -ffp-contract=off
    -fsanitize=address,undefined -fno-sanitize-recover=all -fsanitize-address-use-after-return=never
    -ftrivial-auto-var-init=pattern -finstrument-functions
    -I${CMAKE_CURRENT_SOURCE_DIR}/stand_in -I${PROJECT_SOURCE_DIR})

# Tests build hundreds of programs, hence the precompiled header and the shared sanitizer runtime. Without -c,
# conda-forge's Clang would also link, for the linker flags in its configuration file.
set(header ${CMAKE_CURRENT_SOURCE_DIR}/stand_in/cuda_runtime.h)
set(precompiled ${CMAKE_CURRENT_BINARY_DIR}/cuda_runtime.pch)
add_custom_command(
  OUTPUT ${precompiled}
  COMMAND ${AUTOTUNE_EXECUTOR_COMPILER} ${program_flags} -fpch-instantiate-templates -MD -MF ${precompiled}.d
          -c -x c++-header ${header} -o ${precompiled}
  DEPENDS ${header}
  DEPFILE ${precompiled}.d
  VERBATIM)
add_custom_target(autotune_executor_header DEPENDS ${precompiled})
add_dependencies(autotune_executor autotune_copy_plugin autotune_executor_header)

# `clang++-22 program.cpp @program.rsp` builds a program.
list(APPEND program_flags
     -include-pch ${precompiled} -fuse-ld=lld -shared-libsan -Wl,-rpath,${sanitizer_dir}
     -fpass-plugin=$<TARGET_FILE:autotune_copy_plugin>
     -T ${CMAKE_CURRENT_SOURCE_DIR}/sections.ld $<TARGET_FILE:autotune_executor>)
list(JOIN program_flags "\"\n\"" quoted_flags)
set(AUTOTUNE_EXECUTOR_FLAGS_FILE ${CMAKE_CURRENT_BINARY_DIR}/program.rsp CACHE INTERNAL "")
file(GENERATE OUTPUT ${AUTOTUNE_EXECUTOR_FLAGS_FILE} CONTENT "\"${quoted_flags}\"\n")

add_executable(executor_test faults_test.cpp programs_test.cpp)
target_link_libraries(executor_test PRIVATE autotune_test_support GTest::gmock_main)
gtest_discover_tests(executor_test)
