find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
add_library(static_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
target_include_directories(static_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
find_package(nlohmann_json REQUIRED)
if(NOT AUTOTUNE_CONDA_PREFIX)
  set(Boost_USE_STATIC_LIBS ON)
endif()
find_package(Boost CONFIG REQUIRED COMPONENTS program_options)

# Header-only. Debian's CMake package for it would pull in a shared library.
find_path(AUTOTUNE_TOML_INCLUDE toml++/toml.h REQUIRED)
add_library(toml_headers INTERFACE)
target_include_directories(toml_headers SYSTEM INTERFACE ${AUTOTUNE_TOML_INCLUDE})

# Clang is linked statically, so that the package runs where no Clang is installed. Debian's CMake
# package for it would pull in the shared libLLVM.
if(AUTOTUNE_CONDA_PREFIX)
  set(AUTOTUNE_LLVM_CONFIG ${AUTOTUNE_CONDA_PREFIX}/bin/llvm-config)
endif()
find_program(AUTOTUNE_LLVM_CONFIG llvm-config-22 REQUIRED)
function(llvm_config result)
  execute_process(COMMAND ${AUTOTUNE_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output UNIX_COMMAND "${output}")
  set(${result} ${output} PARENT_SCOPE)
endfunction()
llvm_config(llvm_include_dir --includedir)
llvm_config(llvm_library_dir --libdir)
llvm_config(llvm_archives --link-static --libfiles frontendopenmp frontendhlsl frontenddriver option windowsdriver)
file(GLOB clang_archives ${llvm_library_dir}/libclang[A-Z]*.a)
list(FILTER clang_archives EXCLUDE REGEX "Tidy|Daemon")
file(GLOB llvm_plugin_archive ${llvm_library_dir}/libLLVMPlugins.a)
find_library(AUTOTUNE_ZLIB libz.a REQUIRED)
find_library(AUTOTUNE_ZSTD libzstd.a REQUIRED)
add_library(clang_tooling INTERFACE)
target_include_directories(clang_tooling SYSTEM INTERFACE ${llvm_include_dir})
target_link_libraries(clang_tooling INTERFACE ${clang_archives} ${llvm_archives} ${llvm_plugin_archive}
                                              ${AUTOTUNE_ZLIB} ${AUTOTUNE_ZSTD} Threads::Threads)

llvm_config(llvm_support_archives --link-static --libfiles support)
add_library(llvm_support INTERFACE)
target_include_directories(llvm_support SYSTEM INTERFACE ${llvm_include_dir})
target_link_libraries(llvm_support INTERFACE ${llvm_support_archives} ${AUTOTUNE_ZLIB} ${AUTOTUNE_ZSTD})

# The program finds Clang's own headers beside itself.
set(AUTOTUNE_CLANG_RESOURCES ${PROJECT_BINARY_DIR}/lib/cuda-autotune/clang)
file(COPY ${llvm_library_dir}/clang/22/include/ DESTINATION ${AUTOTUNE_CLANG_RESOURCES}/include)
