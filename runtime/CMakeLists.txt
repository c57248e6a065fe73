add_library(autotune_runtime STATIC
  comparer.cpp
  compiler.cpp
  device.cpp
  driver.cpp
  memory.cpp
  module.cpp
  shared_library.cpp
  statistics.cpp
  timer.cpp
  toolkit.cpp)
target_link_libraries(autotune_runtime PUBLIC cuda_headers ${CMAKE_DL_LIBS})
