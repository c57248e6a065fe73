add_executable(model_accuracy model_accuracy.cpp)
target_link_libraries(model_accuracy PRIVATE autotune_tuner autotune_worker)
add_executable(refusals refusals.cpp)
target_link_libraries(refusals PRIVATE autotune_tuner)

# Not in the archive, which a second copy of Clang would take over its limit.
install(TARGETS model_accuracy DESTINATION bin COMPONENT benchmarks EXCLUDE_FROM_ALL)
install(FILES access_patterns.cu DESTINATION share/cuda-autotune/benchmarks COMPONENT benchmarks EXCLUDE_FROM_ALL)
