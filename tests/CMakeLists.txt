find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

add_subdirectory(executor)
add_subdirectory(support)
add_subdirectory(rewriter)
add_subdirectory(runtime)
add_subdirectory(tuner)
