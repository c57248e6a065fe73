# The package's data. The program and its libraries have their rules beside their targets.
install(DIRECTORY ${AUTOTUNE_CLANG_RESOURCES}/include DESTINATION lib/cuda-autotune/clang)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/kernels DESTINATION share/cuda-autotune FILES_MATCHING REGEX "\\.cuh?$")
