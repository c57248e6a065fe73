// The environment variables that steer a program on the executor.
#pragma once

namespace autotune::testing {

// "forward" (the default) or "reverse": the order of a grid's blocks, and of a block's threads between barriers.
inline constexpr const char* kThreadOrderVariable = "EXECUTOR_THREAD_ORDER";

// What cudaFuncGetAttributes reports for every kernel. Launches keep the true limits, so that a fallback can run.
inline constexpr const char* kMaxThreadsVariable = "EXECUTOR_MAX_THREADS_PER_BLOCK";
inline constexpr const char* kMaxDynamicSharedVariable = "EXECUTOR_MAX_DYNAMIC_SHARED_BYTES";

// A file that gains the line "KERNEL VECTOR_LOADS VECTOR_STORES" after each launch.
inline constexpr const char* kTraceVariable = "EXECUTOR_TRACE";

}  // namespace autotune::testing
