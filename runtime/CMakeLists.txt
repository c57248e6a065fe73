file(GLOB sources CONFIGURE_DEPENDS *.cpp select/*.cpp)
add_library(autotune_runtime STATIC ${sources})
embed_kernel(autotune_runtime comparer.cu compare_image.h kCompareImage)
target_include_directories(autotune_runtime PRIVATE include)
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
