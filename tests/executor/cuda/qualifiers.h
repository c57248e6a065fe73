#pragma once

// sections.ld gathers the two sections. AddressSanitizer puts no guard zones around the statics of a template with
// external linkage, nor around anything in a section whose name is a C identifier.
#define __global__ __attribute__((internal_linkage, section(".executor.kernels")))
#define __shared__ static __attribute__((section(".executor.shared")))

#define __CUDA_ARCH__ 900

#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

// `extern __shared__ T name[];` is spelled `extern T name[] EXECUTOR_DYNAMIC_SHARED;`.
#define EXECUTOR_DYNAMIC_SHARED __asm__("executor_dynamic_shared")
