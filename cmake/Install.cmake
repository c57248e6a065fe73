# The package's data. The program and its libraries have their rules beside their targets.
# conda-forge's omp.h is a link out of that folder.
install(DIRECTORY ${AUTOTUNE_CLANG_RESOURCES}/include DESTINATION lib/cuda-autotune/clang PATTERN omp.h EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/kernels DESTINATION share/cuda-autotune FILES_MATCHING REGEX "\\.cuh?$")

# Installs the shared libraries that match, under the names that the loader asks for. Further arguments go to install().
function(install_conda_libraries patterns)
  list(TRANSFORM patterns PREPEND ${AUTOTUNE_CONDA_PREFIX}/lib/)
  file(GLOB links ${patterns})
  foreach(link IN LISTS links)
    file(REAL_PATH ${link} library)
    get_filename_component(name ${link} NAME)
    install(FILES ${library} DESTINATION lib/cuda-autotune RENAME ${name} ${ARGN})
    file(CREATE_LINK ${library} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name} SYMBOLIC)
  endforeach()
endfunction()
if(AUTOTUNE_CONDA_PREFIX)
  # These find their libraries beside them, in the build folder too. Clang's configuration file would add the
  # environment to their RPATH, and CMake's padding of it would add the current folder.
  foreach(target IN ITEMS cuda-autotune cuda-autotune-worker cuda-autotune-capture)
    target_link_options(${target} PRIVATE --no-default-config -L${AUTOTUNE_CONDA_PREFIX}/lib
                                          --sysroot=${AUTOTUNE_CONDA_PREFIX}/x86_64-conda-linux-gnu/sysroot)
    set_property(TARGET ${target} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
  endforeach()
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  install_conda_libraries("libstdc++.so.6;libgcc_s.so.1;libboost_program_options.so.*;libboost_container.so.*")
  install_conda_libraries("libgtest*.so.*;libgmock.so.*" COMPONENT gpu-tests EXCLUDE_FROM_ALL)
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/CudaAutotuneConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/package/CudaAutotuneConfig.cmake cmake/package/CudaAutotuneVariants.cmake
              ${PROJECT_BINARY_DIR}/CudaAutotuneConfigVersion.cmake DESTINATION lib/cmake/CudaAutotune)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/cuda-autotune PATTERN build EXCLUDE)
