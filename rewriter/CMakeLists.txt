file(GLOB frontend_sources CONFIGURE_DEPENDS frontend/*.cpp)
add_library(autotune_frontend OBJECT ${frontend_sources})
target_link_libraries(autotune_frontend PRIVATE clang_tooling static_fmt)
target_precompile_headers(autotune_frontend PRIVATE frontend/clang.h)

file(GLOB sources CONFIGURE_DEPENDS *.cpp tree/*.cpp analysis/*.cpp findings/*.cpp inference/*.cpp
     rewrites/*.cpp print/*.cpp)
add_library(autotune_rewriter STATIC ${sources})
target_link_libraries(autotune_rewriter PRIVATE autotune_frontend clang_tooling static_fmt)
precompile_libraries(autotune_rewriter)
