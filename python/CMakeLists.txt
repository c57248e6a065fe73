# What scikit-build-core runs. The program needs Clang 22, which scripts/package fetches before it builds.
cmake_minimum_required(VERSION 3.25)
project(CudaAutotuneWheel NONE)

install(CODE "set(script [[${PROJECT_SOURCE_DIR}/../scripts/package]])")
install(CODE [[execute_process(COMMAND ${script} --into ${CMAKE_INSTALL_PREFIX}/cuda_autotune/prefix
                               COMMAND_ERROR_IS_FATAL ANY)]])
