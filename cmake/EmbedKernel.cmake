# Builds a .cu file into a header of the target's, as two arrays of bytes: `symbol` has machine code for the toolkit's
# GPUs, and `symbol`Ptx has PTX for the GPUs and drivers that are older. See runtime/module.h.
function(embed_kernel target source header symbol)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${header})
  set(input ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  set(bin2c ${AUTOTUNE_CUDA_PROGRAMS}/bin2c --static --const)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${AUTOTUNE_NVCC} -fatbin -arch=all-major --compress-mode=size ${input} -o ${header}.fatbin
    COMMAND ${AUTOTUNE_NVCC} -ptx -arch=compute_75 ${input} -o ${header}.ptx
    COMMAND sed -i -e "s/^[.]version .*/.version 8.4/" -e "s/^[.]target .*/.target sm_60/" ${header}.ptx
    # It rejects whatever that version or that target lacks.
    COMMAND ${AUTOTUNE_CUDA_PROGRAMS}/ptxas -arch=sm_75 ${header}.ptx -o ${header}.cubin
    COMMAND ${bin2c} --name ${symbol} ${header}.fatbin > ${output}
    COMMAND ${bin2c} --name ${symbol}Ptx --padd 0 ${header}.ptx >> ${output}
    DEPENDS ${source}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
