# Language level, warnings and the layout of the build folder, which is also the layout of the package.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# The tool's own time goes to compilers and the GPU, so a quick build is worth more than -O3.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cuda-autotune)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
if(AUTOTUNE_WERROR)
  add_compile_options(-Werror)
endif()

set(static_runtime -static-libstdc++ -static-libgcc)
if(AUTOTUNE_CONDA_PREFIX)
  # conda-forge's Boost and GoogleTest are shared, so programs share libstdc++ with them, and the package carries it. An
  # RPATH, unlike a RUNPATH, wins over the older libstdc++ that a cluster's modules put on LD_LIBRARY_PATH.
  set(static_runtime "$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:${static_runtime}>" LINKER:--disable-new-dtags)
  set(CMAKE_INSTALL_RPATH $ORIGIN/../lib/cuda-autotune $ORIGIN)
endif()
add_link_options(-fuse-ld=lld "${static_runtime}" LINKER:--gc-sections LINKER:--as-needed)

# Reading the libraries' headers is half of a file's compile time. Further arguments are further headers.
function(precompile_libraries target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <chrono> <filesystem> <fstream> <functional> <future>
    <map> <memory> <numeric> <optional> <ranges> <regex> <set> <span> <sstream> <string> <vector> <fmt/format.h> ${ARGN})
endfunction()
