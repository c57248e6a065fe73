# What the tool, its worker and the capture library share. It uses the rewriter's plain types, but none of its code.
add_library(autotune_support STATIC
  launch/arena.cpp
  launch/capture.cpp
  launch/capture_request.cpp
  launch/numbers.cpp
  launch/project_request.cpp
  launch/symbols.cpp
  launch/texture.cpp
  system/channel.cpp
  system/claim.cpp
  system/core_turns.cpp
  system/files.cpp
  system/gpu_turns.cpp
  system/private_files.cpp
  system/process.cpp
  system/workspace.cpp)
target_link_libraries(autotune_support PUBLIC autotune_runtime static_fmt nlohmann_json::nlohmann_json
                                              Threads::Threads)

# Loaded into the user's program, whose own C++ library it must not disturb: it exports one function.
add_library(cuda-autotune-capture MODULE
  launch/injected/activity.cpp
  launch/injected/copies.cpp
  launch/injected/graph_gates.cpp
  launch/injected/graph_nodes.cpp
  launch/injected/injection.cpp
  launch/injected/memory_map.cpp
  launch/injected/namesakes.cpp
  launch/injected/project_watcher.cpp
  launch/injected/python_host.cpp
  launch/injected/reader.cpp
  launch/injected/recorder.cpp
  launch/injected/textures.cpp
  launch/injected/watcher.cpp)
target_link_libraries(cuda-autotune-capture PRIVATE autotune_support)
target_link_options(cuda-autotune-capture PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/launch/injected/injection.map)

# Loaded into each process of the user's build and program, where they run in a copy.
add_library(cuda-autotune-build MODULE rebuild/injected/guard.cpp rebuild/injected/recorder.cpp)
target_link_libraries(cuda-autotune-build PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(cuda-autotune-build PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(cuda-autotune-build PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/rebuild/injected/exports.map)

add_library(autotune_worker STATIC
  worker/accuracy.cpp
  worker/gpu_server.cpp
  worker/metrics.cpp
  worker/perturb.cpp
  worker/profiler.cpp
  worker/replay.cpp
  worker/row_order.cpp
  worker/textures.cpp
  worker/verifier.cpp
  worker/watch.cpp)
embed_kernel(autotune_worker worker/accuracy.cu accuracy_image.h kAccuracyImage)
embed_kernel(autotune_worker worker/watch.cu watch_image.h kWatchImage)
target_link_libraries(autotune_worker PUBLIC autotune_support)

add_executable(cuda-autotune-worker worker/main.cpp)
target_link_libraries(cuda-autotune-worker PRIVATE autotune_worker)
set_target_properties(cuda-autotune-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# Capturing, compiling and measuring, which need no Clang either.
add_library(autotune_measure STATIC
  cache/cache.cpp
  cache/digest.cpp
  cache/preprocessed.cpp
  launch/census.cpp
  launch/spec/data_file.cpp
  launch/outcome.cpp
  launch/program.cpp
  launch/program_time.cpp
  launch/project_runs.cpp
  launch/spec/spec_capture.cpp
  launch/spec/spec_completion.cpp
  launch/spec/spec_reader.cpp
  launch/spec/spec_values.cpp
  launch/spec/spec_writer.cpp
  launch/watched_run.cpp
  measure/compile_pool.cpp
  measure/flags.cpp
  measure/gpu.cpp
  measure/gpu_link.cpp
  measure/nvcc/nvcc.cpp
  measure/nvcc/nvcc_dependents.cpp
  measure/nvcc/nvcc_linking.cpp
  measure/nvcc/nvcc_words.cpp
  measure/nvcc/source_mirror.cpp
  measure/resources.cpp
  measure/sanitizer.cpp
  measure/worker.cpp
  search/tried_variant.cpp
  system/descendants.cpp)
target_link_libraries(autotune_measure PUBLIC autotune_support PRIVATE toml_headers llvm_support Boost::headers)
add_dependencies(autotune_measure cuda-autotune-build cuda-autotune-capture cuda-autotune-worker)

file(GLOB explain_and_report CONFIGURE_DEPENDS explain/*.cpp export/*.cpp report/*.cpp report/page/*.cpp)
file(GLOB whole_projects CONFIGURE_DEPENDS parameters/*.cpp project/*.cpp rebuild/*.cpp)
add_library(autotune_tuner STATIC
  ${explain_and_report}
  ${whole_projects}
  cache/stored_search.cpp
  source/build_flags.cpp
  cli/apply.cpp
  cli/cache_scopes.cpp
  source/compile_commands.cpp
  source/earlier_tuning.cpp
  source/host_flags.cpp
  source/nvcc_options.cpp
  cli/decision.cpp
  cli/device_choice.cpp
  cli/diagnosis.cpp
  cli/hand_over.cpp
  cli/inherited_files.cpp
  cli/instances.cpp
  cli/interruption.cpp
  cli/launch_choice.cpp
  options/options.cpp
  cli/output_folder.cpp
  cli/own_constants.cpp
  cli/program_capture.cpp
  cli/project/build.cpp
  cli/project/extensions.cpp
  cli/project/merge.cpp
  cli/project/plan.cpp
  cli/project/tasks.cpp
  cli/session.cpp
  cli/shipping.cpp
  source/source_files.cpp
  source/tuned_source.cpp
  cli/tune.cpp
  cli/upkeep.cpp
  cli/versions.cpp
  measure/bench.cpp
  measure/cache_state.cpp
  measure/finals/caveats.cpp
  measure/finals/checks.cpp
  measure/finals/choice.cpp
  measure/diff.cpp
  measure/finals/finals.cpp
  measure/finals/finals_boundary.cpp
  measure/finals/lineup_checks.cpp
  measure/original.cpp
  measure/finals/probes.cpp
  measure/reordering_trial.cpp
  search/boundary.cpp
  search/experience.cpp
  search/guesses.cpp
  search/lineup.cpp
  search/lookahead.cpp
  search/ranking.cpp
  search/search.cpp
  search/shares.cpp
  system/ledger.cpp
  system/stack_guard.cpp)
target_link_libraries(autotune_tuner PUBLIC autotune_measure autotune_rewriter PRIVATE Boost::program_options llvm_support)

add_executable(cuda-autotune cli/main.cpp)
target_link_libraries(cuda-autotune PRIVATE autotune_tuner)
target_compile_definitions(cuda-autotune PRIVATE AUTOTUNE_VERSION="${PROJECT_VERSION}")

foreach(library autotune_measure autotune_tuner)
  precompile_libraries(${library} <nlohmann/json.hpp>)
endforeach()

configure_file(rebuild/find_extensions.py ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/find_extensions.py COPYONLY)
install(FILES rebuild/find_extensions.py DESTINATION lib/cuda-autotune)
install(TARGETS cuda-autotune DESTINATION bin)
install(TARGETS cuda-autotune-build cuda-autotune-capture cuda-autotune-worker DESTINATION lib/cuda-autotune)
