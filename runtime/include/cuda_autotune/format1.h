// Format 1 of variants.cuh: what a generated header tells the library. Applications use runtime.h.
//
// Released headers must keep compiling, so members are only ever added, with a default that means what their absence
// did. Any other change is a new format, in a file of its own.
#ifndef CUDA_AUTOTUNE_FORMAT1_H
#define CUDA_AUTOTUNE_FORMAT1_H

#include <cuda_autotune/runtime.h>

#include <type_traits>

// The variants are compiled with the application, or else embedded as source. Source is loaded once for the whole
// program, so that all its files see the same symbols.
#if defined(__CUDACC__) && (!defined(CUDA_AUTOTUNE_NVRTC) || defined(CUDA_AUTOTUNE_TUNING))
#include <cuda_runtime.h>
#define CUDA_AUTOTUNE_COMPILED 1
#define CUDA_AUTOTUNE_LINKAGE static
#else
#define CUDA_AUTOTUNE_COMPILED 0
#define CUDA_AUTOTUNE_LINKAGE inline
#endif

struct CUfunc_st;

namespace cuda_autotune {
inline namespace v1 {
namespace detail {

// The application's own CUDA runtime, which alone knows the kernels and symbols that were compiled with it.
struct CudaRuntime {
  void (*enter_context)();
  CUfunc_st* (*function)(const void* kernel);  // null on failure, as is the next
  void* (*variable)(const void* symbol, std::size_t* bytes);
  const char* (*launch)(const void* kernel, const Shape& shape, Stream stream, void** arguments);  // null on success
};

struct Description {
  struct Variant {
    std::string recipe;
    std::string kernel;       // its name in `source`
    bool verified = false;    // by the tuner, as bit-identical or, if it reorders, as no less accurate
    bool takes_grid = false;  // the original grid, as a dim3 before the other parameters
    bool reorders = false;    // sums of floats
  };
  struct Symbol {
    std::string name;
    bool is_writable = false;  // by kernels
  };
  // Part of an argument.
  struct Field {
    std::size_t parameter = 0;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    std::string name;
  };

  std::string name;
  std::string digest;             // of the source and the tuner's flags
  std::vector<Variant> variants;  // the original, and then the finalists from the best on
  bool finalists_won = false;     // the tuner expects them to beat the original
  std::vector<Symbol> symbols;
  std::vector<std::size_t> parameter_bytes;
  std::vector<Field> pointers;
  std::vector<Field> sizes;      // integers that bound the kernel's loops
  std::string scratch_obstacle;  // why the kernel cannot run on copies of its buffers, if it cannot

  // For compiled variants.
  std::optional<CudaRuntime> cuda;
  std::vector<const void*> kernel_addresses;  // in the order of `variants`
  std::vector<const void*> symbol_addresses;  // in the order of `symbols`; null for one that has no name outside
  std::string compiler;

  // For embedded ones. With CUDA_AUTOTUNE_ORIGINAL_ONLY defined, the source leaves the finalists out.
  std::string source;
  std::string arch;  // that it was tuned for
  std::vector<std::string> flags;

  bool has_per_thread_streams = false;  // the null stream means the calling thread's own
};

// This and the functions below are static because they depend on how the file that includes them is compiled.
static inline Description describe_build() {
  Description description;
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  description.has_per_thread_streams = true;
#endif
#if CUDA_AUTOTUNE_COMPILED
  // A lookup that fails must not leave an error for the application's cudaGetLastError().
  static const auto succeeded = [](cudaError_t status) {
    if (status != cudaSuccess) cudaGetLastError();
    return status == cudaSuccess;
  };
  description.cuda = CudaRuntime{
      [] {
        int device = 0;
        if (cudaGetDevice(&device) == cudaSuccess) cudaSetDevice(device);
      },
      [](const void* kernel) {
        cudaFunction_t function = nullptr;
        return succeeded(cudaGetFuncBySymbol(&function, kernel)) ? function : nullptr;
      },
      [](const void* symbol, std::size_t* bytes) {
        void* start = nullptr;
        return succeeded(cudaGetSymbolSize(bytes, symbol)) && succeeded(cudaGetSymbolAddress(&start, symbol)) ? start
                                                                                                              : nullptr;
      },
      [](const void* kernel, const Shape& shape, Stream stream, void** arguments) {
        const cudaError_t status =
            cudaLaunchKernel(kernel, shape.grid, shape.block, arguments, shape.shared_bytes, stream);
        return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
      }};
#ifdef __NVCC__
  description.compiler = "nvcc " + std::to_string(__CUDACC_VER_MAJOR__) + "." + std::to_string(__CUDACC_VER_MINOR__) +
                         "." + std::to_string(__CUDACC_VER_BUILD__);
#endif
#endif
  return description;
}

template <class Type>
struct Given {
  using Result = Type;
};

template <class... Parameters>
const void* kernel_address(void (*kernel)(Parameters...)) {
  return reinterpret_cast<const void*>(kernel);
}

// The same for a name with overloads, among which the parameters of the header's `plan` function pick.
template <class... Parameters>
const void* kernel_address(void (*)(Plans&, dim3, dim3, std::size_t, Parameters...),
                           typename Given<void (*)(Parameters...)>::Result kernel) {
  return reinterpret_cast<const void*>(kernel);
}

template <class Type>
const void* symbol_address(const Type& symbol) {
  return const_cast<const std::remove_cv_t<Type>*>(std::addressof(symbol));
}

template <std::size_t... kBytes, class... Parameters>
constexpr bool has_parameter_bytes(void (*)(Plans&, dim3, dim3, std::size_t, Parameters...)) {
  return ((sizeof(Parameters) == kBytes) && ...);
}

#if CUDA_AUTOTUNE_COMPILED
// A kernel with no finalists, of which nothing else is known.
template <auto kKernel>
static Description describe_alone() {
  Description description = describe_build();
  description.name = "the kernel";
  description.variants = {{"original", "", true, false}};
  description.kernel_addresses = {reinterpret_cast<const void*>(kKernel)};
  return description;
}

template <auto kKernel, class... Parameters>
static constexpr Kernel<Parameters...> alone(void (*)(Parameters...)) {
  return {describe_alone<kKernel>, [](Plans&, dim3, dim3, std::size_t, Parameters...) {}};
}
#endif

}  // namespace detail
}  // namespace v1
}  // namespace cuda_autotune

#endif
