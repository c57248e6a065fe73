add_executable(runtime_test compiler_test.cpp statistics_test.cpp)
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
