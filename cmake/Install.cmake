# The package's data. The program and its libraries have their rules beside their targets.
install(DIRECTORY ${AUTOTUNE_CLANG_RESOURCES}/include DESTINATION lib/cuda-autotune/clang)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/kernels DESTINATION share/cuda-autotune FILES_MATCHING REGEX "\\.cuh?$")

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/CudaAutotuneConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/package/CudaAutotuneConfig.cmake cmake/package/CudaAutotuneVariants.cmake
              ${PROJECT_BINARY_DIR}/CudaAutotuneConfigVersion.cmake DESTINATION lib/cmake/CudaAutotune)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/cuda-autotune PATTERN build EXCLUDE)
