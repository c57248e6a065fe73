# What a generated program is built with, beside the executor.
add_library(fuzz_driver STATIC program/driver.cpp program/watch.cpp)
target_compile_options(fuzz_driver PRIVATE -O2)
add_library(fuzz_access_plugin MODULE program/access_plugin.cpp)
target_include_directories(fuzz_access_plugin SYSTEM PRIVATE ${llvm_include_dir})
set_target_properties(fuzz_access_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB grammar CONFIGURE_DEPENDS grammar/*.cpp)
add_library(autotune_fuzz STATIC ${grammar} campaign.cpp comparison.cpp launches.cpp program_text.cpp recipes.cpp
                                 tally.cpp)
add_dependencies(autotune_fuzz fuzz_driver fuzz_access_plugin)
target_link_libraries(autotune_fuzz PUBLIC autotune_rewriter autotune_runtime autotune_test_support static_fmt
                                           nlohmann_json::nlohmann_json)
precompile_libraries(autotune_fuzz)
set_property(
  SOURCE comparison.cpp
  PROPERTY COMPILE_DEFINITIONS FUZZ_DRIVER="$<TARGET_FILE:fuzz_driver>" FUZZ_PLUGIN="$<TARGET_FILE:fuzz_access_plugin>"
           FUZZ_IGNORELIST="${CMAKE_CURRENT_SOURCE_DIR}/program/host_code.ignorelist")

add_executable(fuzz-rewrites main.cpp)
target_link_libraries(fuzz-rewrites PRIVATE autotune_fuzz)

add_executable(fuzz_test fuzz_test.cpp)
target_link_libraries(fuzz_test PRIVATE autotune_fuzz GTest::gmock_main)
gtest_discover_tests(fuzz_test)
