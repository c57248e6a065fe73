add_executable(toolkit_test toolkit_test.cpp)
target_link_libraries(toolkit_test PRIVATE autotune_runtime autotune_test_support GTest::gmock_main)
gtest_discover_tests(toolkit_test)

add_test(NAME Install.WorksWhereverItIsMoved COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/moved_test.sh ${PROJECT_BINARY_DIR}
                                                     ${AUTOTUNE_CUDA_PROGRAMS})

add_test(NAME Install.Wheel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wheel_test.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

file(STRINGS setup_test.sh cases REGEX "^test_.*\\(\\)")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS setup_test.sh)
list(TRANSFORM cases REPLACE "^test_(.*)\\(.*" "\\1")
foreach(case IN LISTS cases)
  add_test(NAME Setup.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/setup_test.sh test_${case})
endforeach()
