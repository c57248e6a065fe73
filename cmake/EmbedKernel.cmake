# Builds a .cu file for all GPUs into a header of the target's, as the array of bytes `symbol`.
function(embed_kernel target source header symbol)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${header})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${AUTOTUNE_NVCC} -fatbin -arch=all-major --compress-mode=size ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o
            ${header}.fatbin
    COMMAND ${AUTOTUNE_CUDA_PROGRAMS}/bin2c --static --const --name ${symbol} ${header}.fatbin > ${output}
    DEPENDS ${source}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
