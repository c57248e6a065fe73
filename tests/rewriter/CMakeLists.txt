add_library(rewriter_subject STATIC subject.cpp)
target_link_libraries(rewriter_subject PUBLIC autotune_rewriter autotune_runtime autotune_test_support GTest::gmock_main
                                              static_fmt)

# One program for each folder, as in rewriter/.
foreach(folder frontend analysis normalize emit rewrites strategy)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE rewriter_subject)
  precompile_libraries(${folder}_test <gmock/gmock.h>)
  gtest_discover_tests(${folder}_test)
endforeach()
set_property(SOURCE strategy/rooms_test.cpp PROPERTY COMPILE_DEFINITIONS SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
