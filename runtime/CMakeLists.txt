set(compare_image ${CMAKE_CURRENT_BINARY_DIR}/compare_image.h)
add_custom_command(
  OUTPUT ${compare_image}
  COMMAND ${AUTOTUNE_NVCC} -fatbin -arch=all-major --compress-mode=size ${CMAKE_CURRENT_SOURCE_DIR}/comparer.cu -o
          compare.fatbin
  COMMAND ${AUTOTUNE_CUDA_ROOT}/bin/bin2c --static --const --name kCompareImage compare.fatbin > ${compare_image}
  DEPENDS comparer.cu
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.cpp select/*.cpp)
add_library(autotune_runtime STATIC ${sources} ${compare_image})
target_include_directories(autotune_runtime PRIVATE include)
target_include_directories(autotune_runtime SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(autotune_runtime PUBLIC cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(autotune_runtime PROPERTIES OUTPUT_NAME cuda-autotune-runtime ARCHIVE_OUTPUT_DIRECTORY
                                                                                    ${PROJECT_BINARY_DIR}/lib)

# The tuner builds files that include these. It has a copy of its own, since the installed one may be in a folder of
# system headers.
foreach(header runtime.h format1.h)
  configure_file(include/cuda_autotune/${header} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/include/cuda_autotune/${header} COPYONLY)
endforeach()

install(TARGETS autotune_runtime DESTINATION lib)
install(DIRECTORY include DESTINATION .)
install(DIRECTORY include DESTINATION lib/cuda-autotune)
