add_library(scripted_driver SHARED scripted_driver.cpp $<TARGET_OBJECTS:fake_driver>)
add_dependencies(scripted_driver fake_driver)
target_link_libraries(scripted_driver PRIVATE cuda_headers nlohmann_json::nlohmann_json)
set_target_properties(scripted_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY
                                                                              ${CMAKE_CURRENT_BINARY_DIR})

add_executable(fake_worker worker.cpp)
target_link_libraries(fake_worker PRIVATE autotune_support)
target_compile_definitions(fake_worker PRIVATE AUTOTUNE_REAL_WORKER="$<TARGET_FILE:cuda-autotune-worker>")

add_library(full_disk MODULE full_disk.cpp)
set_target_properties(full_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# What a test that includes fake_gpu.h links.
add_library(fake_gpu INTERFACE)
target_link_libraries(fake_gpu INTERFACE autotune_test_support nlohmann_json::nlohmann_json GTest::gtest_main GTest::gmock)
target_compile_definitions(fake_gpu INTERFACE AUTOTUNE_FAKE_WORKER="$<TARGET_FILE:fake_worker>"
                                              AUTOTUNE_FULL_DISK="$<TARGET_FILE:full_disk>"
                                              AUTOTUNE_FAKE_DRIVER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(fake_gpu cuda-autotune fake_worker full_disk scripted_driver)

# It exports what it plays of CUPTI and of the driver.
add_executable(fake_program program.cpp)
target_link_libraries(fake_program PRIVATE fake_driver nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_link_options(fake_program PRIVATE LINKER:--export-dynamic-symbol=cu* LINKER:--export-dynamic-symbol=dlopen)

# The same as a library, for Python to preload.
add_library(fake_extension MODULE program.cpp)
target_link_libraries(fake_extension PRIVATE fake_driver nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_options(fake_extension PRIVATE -fvisibility=default)
set_target_properties(fake_extension PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(named_localhost MODULE named_localhost.cpp)
set_target_properties(named_localhost PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
