// Launches the fastest of a kernel's variants on the current GPU. The variants.cuh that cuda-autotune writes for a
// kernel NAME includes this header, and defines the object NAME_variants:
//
//   MatMul<<<grid, block, shared_bytes, stream>>>(A, B, C);        // before
//   MatMul_variants(grid, block, shared_bytes, stream)(A, B, C);   // after
//
// Every call may be made from any thread, and acts on that thread's current CUDA context.
#ifndef CUDA_AUTOTUNE_RUNTIME_H
#define CUDA_AUTOTUNE_RUNTIME_H

#include <vector_types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct CUstream_st;

namespace cuda_autotune {
inline namespace v1 {

using Stream = CUstream_st*;  // a cudaStream_t or a CUstream

struct Status {
  std::string error;  // empty on success

  explicit operator bool() const { return error.empty(); }
};

// Which variants may run. CUDA_AUTOTUNE_SELECT in the environment overrides it.
enum class Selection {
  kOff,         // the original alone
  kVerified,    // the default: those that the tuner or tune() found bit-identical to the original
  kUnverified,  // also those that nothing has verified
};

struct Choice {
  enum class Basis {
    kPending,   // timing is not over; `variant` is the best known
    kMeasured,  // by this process
    kCached,    // by an earlier one
    kForced,    // by CUDA_AUTOTUNE_VARIANT
    kUntimed,   // there is nothing to choose from, or no way to time it
  };

  std::string variant;  // its recipe, or "original"
  Basis basis = Basis::kUntimed;
  std::string reason;      // for people
  int timed_launches = 0;  // by this process, for this size class
};

// Memory that a kernel's arguments point into.
struct Buffer {
  const void* start = nullptr;
  std::size_t bytes = 0;
};

struct Budget {
  double seconds = 0.5;
  std::size_t bytes = std::size_t{2} << 30;  // of GPU memory
};

// Not for applications.
namespace detail {

struct Shape {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
};

// How each variant takes a launch, from the original on. Empty where its guard fails.
using Plans = std::array<std::optional<Shape>, 8>;

struct Call {
  const Plans& plans;
  Stream stream;
  void** arguments;  // points to each, after one for the original grid
};

struct Description;

// Needs no code to start or to end, so other static objects may launch at any time.
class Handle {
 public:
  constexpr explicit Handle(Description (*describe)()) : describe_(describe) {}

  void select(Selection selection);

  // Lets finalists from a run with --reorder take part, whose floats have other last bits. Where one can take a launch,
  // the first launch of a size class settles the variant for good, so that results repeat. Call tune() before that to
  // have it chosen by time.
  void allow_reordering(bool allows = true);

  // Copy the first `bytes` of a __constant__ or __device__ variable that the kernel uses, as cudaMemcpyToSymbol and
  // cudaMemcpyFromSymbol do. `name` has its namespaces.
  Status set_symbol(const std::string& name, const void* from, std::size_t bytes);
  Status get_symbol(const std::string& name, void* to, std::size_t bytes);

 protected:
  Status launch(const Call& call);
  Status tune(const Call& call, const std::vector<Buffer>& buffers, const Budget& budget);
  Choice choice(const Call& call);

 private:
  struct State;
  State& state();

  Description (*describe_)();
  std::atomic<State*> state_{nullptr};
};

}  // namespace detail

template <class... Parameters>
class Kernel : public detail::Handle {
 public:
  // A grid, a block, dynamic shared bytes and a stream, as the original kernel takes them.
  class Launch {
   public:
    // Queues exactly one kernel.
    Status operator()(Parameters... values) const {
      return with_call([&](const detail::Call& call) { return kernel_.launch(call); }, values...);
    }

    // Waits for the GPU, then verifies and times the variants on copies of `buffers`, which must hold all that the
    // kernel reads and writes through its arguments. The buffers and the kernel's symbols are left as they were.
    Status tune(const std::vector<Buffer>& buffers, const Budget& budget, Parameters... values) const {
      return with_call([&](const detail::Call& call) { return kernel_.tune(call, buffers, budget); }, values...);
    }

    // What this launch would run, and why. Launches nothing, and does not wait.
    Choice choice(Parameters... values) const {
      return with_call([&](const detail::Call& call) { return kernel_.choice(call); }, values...);
    }

   private:
    friend Kernel;
    Launch(Kernel& kernel, const detail::Shape& shape, Stream stream)
        : kernel_(kernel), shape_(shape), stream_(stream) {}

    template <class Action>
    auto with_call(const Action& action, Parameters&... values) const {
      detail::Plans plans{shape_};
      kernel_.plan_(plans, shape_.grid, shape_.block, shape_.shared_bytes, values...);
      void* arguments[] = {&plans[0]->grid, static_cast<void*>(std::addressof(values))...};
      return action({plans, stream_, arguments});
    }

    Kernel& kernel_;
    detail::Shape shape_;
    Stream stream_;
  };

  constexpr Kernel(detail::Description (*describe)(),
                   void (*plan)(detail::Plans&, dim3, dim3, std::size_t, Parameters...))
      : Handle(describe), plan_(plan) {}

  [[nodiscard]] Launch operator()(dim3 grid, dim3 block, std::size_t shared_bytes = 0, Stream stream = nullptr) {
    return {*this, {grid, block, shared_bytes}, stream};
  }

 private:
  void (*plan_)(detail::Plans&, dim3, dim3, std::size_t, Parameters...);
};

}  // namespace v1
}  // namespace cuda_autotune

#endif
