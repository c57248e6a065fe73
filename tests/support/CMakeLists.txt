add_library(autotune_test_support STATIC build_cache.cpp execute.cpp files.cpp host_syntax.cpp paths.cpp process.cpp)
target_link_libraries(autotune_test_support PRIVATE autotune_runtime llvm_support)
add_dependencies(autotune_test_support autotune_executor)
target_compile_definitions(
  autotune_test_support
  PRIVATE AUTOTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
          AUTOTUNE_CLANG_RESOURCES="${AUTOTUNE_CLANG_RESOURCES}"
          AUTOTUNE_EXECUTOR_COMPILER="${AUTOTUNE_EXECUTOR_COMPILER}"
          AUTOTUNE_EXECUTOR_FLAGS_FILE="${AUTOTUNE_EXECUTOR_FLAGS_FILE}")
