add_executable(model_accuracy model_accuracy.cpp)
target_link_libraries(model_accuracy PRIVATE autotune_tuner autotune_worker)

install(TARGETS model_accuracy DESTINATION bin COMPONENT gpu-tests EXCLUDE_FROM_ALL)
install(FILES access_patterns.cu DESTINATION share/cuda-autotune/benchmarks COMPONENT gpu-tests EXCLUDE_FROM_ALL)
