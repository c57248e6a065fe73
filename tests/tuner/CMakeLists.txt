add_executable(measure_test
  capture_test.cpp
  census_test.cpp
  compile_test.cpp
  metrics_test.cpp
  perturb_test.cpp
  resources_test.cpp
  sample_plan_test.cpp
  spec_test.cpp
  symbols_test.cpp
  workspace_test.cpp)
target_link_libraries(measure_test PRIVATE autotune_measure autotune_worker autotune_test_support GTest::gtest_main
                                           GTest::gmock)
gtest_discover_tests(measure_test)

add_executable(tuner_test
  boundary_test.cpp
  build_flags_test.cpp
  cache_test.cpp
  command_line_test.cpp
  compile_commands_test.cpp
  diff_test.cpp
  explain_test.cpp
  export_test.cpp
  lineup_test.cpp
  core_turns_test.cpp
  gpu_turns_test.cpp
  options_test.cpp
  output_folder_test.cpp
  parameter_search_test.cpp
  project_copy_test.cpp
  ranking_test.cpp
  report_test.cpp
  search_test.cpp
  stack_guard_test.cpp
  terminal_test.cpp)
target_link_libraries(tuner_test PRIVATE autotune_tuner autotune_test_support GTest::gtest_main GTest::gmock)
add_dependencies(tuner_test cuda-autotune)
gtest_discover_tests(tuner_test)

add_executable(accuracy_test accuracy_test.cpp row_order_test.cpp)
target_link_libraries(accuracy_test PRIVATE fake_driver autotune_worker autotune_test_support GTest::gtest_main GTest::gmock)
gtest_discover_tests(accuracy_test)

add_gpu_test(tuner_gpu_test autotune_measure accuracy_gpu_test.cpp capture_gpu_test.cpp command_line_gpu_test.cpp launches_gpu_test.cpp
             other_captures_gpu_test.cpp project_gpu_test.cpp verify_gpu_test.cpp)
target_link_libraries(tuner_gpu_test PRIVATE autotune_test_support)
add_dependencies(tuner_gpu_test cuda-autotune)

add_subdirectory(fake)
add_executable(fault_test
  confirming_test.cpp
  interruption_test.cpp
  limits_test.cpp
  machine_faults_test.cpp
  names_test.cpp
  other_units_test.cpp
  reorder_test.cpp
  rerun_test.cpp
  small_launches_test.cpp
  variant_faults_test.cpp)
target_link_libraries(fault_test PRIVATE fake_gpu autotune_runtime)
gtest_discover_tests(fault_test)

add_executable(explain_command_test explain_command_test.cpp)
target_link_libraries(explain_command_test PRIVATE fake_gpu)
gtest_discover_tests(explain_command_test)

add_executable(project_test build_command_test.cpp combination_test.cpp own_constants_test.cpp project_capture_test.cpp project_test.cpp
                            python_program_test.cpp slurm_cluster.cpp slurm_test.cpp
                            upkeep_test.cpp users_program_test.cpp)
target_link_libraries(project_test PRIVATE fake_gpu autotune_tuner)
target_compile_definitions(project_test PRIVATE AUTOTUNE_FAKE_PROGRAM="$<TARGET_FILE:fake_program>"
                                                AUTOTUNE_FAKE_EXTENSION="$<TARGET_FILE:fake_extension>"
                                                AUTOTUNE_NAMED_LOCALHOST="$<TARGET_FILE:named_localhost>")
add_dependencies(project_test fake_extension fake_program named_localhost)
gtest_discover_tests(project_test)

foreach(program measure_test tuner_test tuner_gpu_test fault_test project_test)
  precompile_libraries(${program} <gmock/gmock.h> <nlohmann/json.hpp>)
endforeach()
