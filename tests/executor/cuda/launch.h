// `Kernel<T><<<grid, block>>>(arguments)` is spelled `EXECUTOR_LAUNCH(Kernel<T>)(grid, block)(arguments)`.
//
// The arguments are evaluated once, and then each thread makes an ordinary call, which resolves overloads and
// deduces template arguments. They pass through a template on the way, so they cannot be braced lists, and a null
// pointer must be nullptr.
#pragma once

#include "tests/executor/cuda/runtime_api.h"
#include "tests/executor/cuda/vector_types.h"

#define EXECUTOR_LAUNCH(...) \
  ::autotune::testing::launcher(#__VA_ARGS__, [&](auto&... executor_arguments) { __VA_ARGS__(executor_arguments...); })

namespace autotune::testing {

struct Launch {
  const char* kernel;  // as written at the launch site
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  void (*run_thread)(void* closure);
  void* closure;
};

void run_launch(const Launch& launch);

template <class Call>
auto launcher(const char* kernel, Call call) {
  return [=](dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t /*stream*/ = nullptr) {
    return [=](auto... arguments) {
      auto thread = [&] { call(arguments...); };
      const auto run_thread = [](void* closure) { (*static_cast<decltype(thread)*>(closure))(); };
      run_launch({kernel, grid, block, shared_bytes, run_thread, &thread});
    };
  };
}

}  // namespace autotune::testing
