# The licence notices of what is linked into the package or shipped in it, from the packages that this build used.
set(notices ${PROJECT_BINARY_DIR}/licenses)

function(add_notice name file)
  set(noticed_parts ${noticed_parts} ${name}=${file} PARENT_SCOPE)
endfunction()
macro(add_header_notice name header)
  unset(noticed_file)
  find_file(noticed_file ${header} NO_CACHE REQUIRED)
  add_notice(${name} ${noticed_file})
endmacro()
macro(add_compiler_notice name file)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${file} OUTPUT_VARIABLE noticed_file
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_notice(${name} ${noticed_file})
endmacro()

add_notice(llvm ${llvm_library_dir}/libLLVMSupport.a)
add_notice(clang ${llvm_library_dir}/libclangBasic.a)
add_notice(clang-headers ${llvm_library_dir}/clang/22/include/stddef.h)
add_notice(zlib ${AUTOTUNE_ZLIB})
add_notice(zstd ${AUTOTUNE_ZSTD})
add_notice(tomlplusplus ${AUTOTUNE_TOML_INCLUDE}/toml++/toml.h)
add_header_notice(boost boost/version.hpp)
add_header_notice(fmt fmt/format.h)
add_header_notice(nlohmann-json nlohmann/json.hpp)
add_compiler_notice(glibc Scrt1.o)
if(AUTOTUNE_CONDA_PREFIX)
  add_notice(libstdc++ ${AUTOTUNE_CONDA_PREFIX}/lib/libstdc++.so.6)
  add_notice(libgcc ${AUTOTUNE_CONDA_PREFIX}/lib/libgcc_s.so.1)
  # GCC's packages hold the exception to the GPL, but not its text, which is the whole of diffutils' notice.
  add_notice(libstdc++ ${AUTOTUNE_CONDA_PREFIX}/bin/diff)
  add_notice(libgcc ${AUTOTUNE_CONDA_PREFIX}/bin/diff)
else()
  add_compiler_notice(libstdc++ libstdc++.a)
  add_compiler_notice(libgcc libgcc.a)
endif()
if(AUTOTUNE_TESTS)
  add_header_notice(googletest gtest/gtest.h)
  install(DIRECTORY ${notices}/googletest DESTINATION share/cuda-autotune/licenses COMPONENT gpu-tests EXCLUDE_FROM_ALL)
endif()

list(TRANSFORM noticed_parts REPLACE "^[^=]*=(.*)" "\\1" OUTPUT_VARIABLE noticed_files)
add_custom_command(
  OUTPUT ${notices}.stamp
  COMMAND ${CMAKE_CURRENT_LIST_DIR}/collect-notices.sh ${notices}
          $<IF:$<BOOL:${AUTOTUNE_CONDA_PREFIX}>,${AUTOTUNE_CONDA_PREFIX},none> ${AUTOTUNE_CUDA_ROOT}/include/cuda.h
          ${noticed_parts}
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/collect-notices.sh ${noticed_files}
  COMMENT "Collecting licence notices"
  VERBATIM)
add_custom_target(notices DEPENDS ${notices}.stamp)
add_dependencies(cuda-autotune notices)
install(DIRECTORY ${notices} DESTINATION share/cuda-autotune PATTERN googletest EXCLUDE)
