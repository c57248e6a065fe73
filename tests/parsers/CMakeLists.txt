# libFuzzer needs its own build of the code that it explores, so those sources are compiled again. The rest comes from the
# libraries.
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)

function(add_parser_fuzzer name library)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(fuzz_${name} ${name}.cpp ${ARGN})
  target_compile_options(fuzz_${name} PRIVATE ${sanitizers} -O0)
  target_link_options(fuzz_${name} PRIVATE ${sanitizers})
  target_link_libraries(fuzz_${name} PRIVATE ${library} autotune_test_support static_fmt toml_headers llvm_support)
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
  list(JOIN seeds "," seeds)
  add_test(NAME FuzzParser.${name} COMMAND fuzz_${name} -seed=1 -runs=3000 -max_len=2048 -seed_inputs=${seeds})
endfunction()

add_parser_fuzzer(recipe autotune_rewriter rewriter/recipe.cpp)
add_parser_fuzzer(spec autotune_measure tuner/launch/spec/data_file.cpp tuner/launch/numbers.cpp tuner/launch/spec/spec_reader.cpp
                  tuner/launch/spec/spec_values.cpp)
add_parser_fuzzer(capture autotune_measure tuner/launch/arena.cpp tuner/launch/capture.cpp)
add_parser_fuzzer(tuner_cache autotune_tuner tuner/cache/cache.cpp tuner/cache/stored_search.cpp)
add_parser_fuzzer(runtime_cache autotune_runtime runtime/select/cache.cpp)
