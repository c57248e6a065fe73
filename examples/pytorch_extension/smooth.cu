// An exponential moving average along time, with its gradient. Tensors are [batch, time, channel].
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

template <class scalar_t>
__global__ void SmoothForward(scalar_t* y, const scalar_t* x, float decay, int steps, int channels) {
  const int channel = blockIdx.x * blockDim.x + threadIdx.x;
  if (channel >= channels) return;
  float state = 0;
  for (int t = 0; t < steps; ++t) {
    const int at = (blockIdx.y * steps + t) * channels + channel;
    state = fmaf(decay, state, static_cast<float>(x[at]));
    y[at] = state;
  }
}

template <class scalar_t>
__global__ void SmoothBackward(scalar_t* dx, const scalar_t* dy, float decay, int steps, int channels) {
  const int channel = blockIdx.x * blockDim.x + threadIdx.x;
  if (channel >= channels) return;
  float state = 0;
  for (int t = steps - 1; t >= 0; --t) {
    const int at = (blockIdx.y * steps + t) * channels + channel;
    state = fmaf(decay, state, static_cast<float>(dy[at]));
    dx[at] = state;
  }
}

at::Tensor smooth(const at::Tensor& in, double decay, bool is_backward) {
  TORCH_CHECK(in.is_cuda() && in.dim() == 3 && in.is_contiguous() && in.numel() < INT32_MAX);
  at::Tensor out = at::empty_like(in);
  const int steps = in.size(1), channels = in.size(2);
  const dim3 grid((channels + 127) / 128, in.size(0));
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, in.scalar_type(), "smooth", [&] {
    if (is_backward) {
      SmoothBackward<scalar_t>
          <<<grid, 128, 0, stream>>>(out.data_ptr<scalar_t>(), in.data_ptr<scalar_t>(), decay, steps, channels);
    } else {
      SmoothForward<scalar_t>
          <<<grid, 128, 0, stream>>>(out.data_ptr<scalar_t>(), in.data_ptr<scalar_t>(), decay, steps, channels);
    }
  });
  return out;
}

TORCH_LIBRARY(example, library) { library.def("smooth", smooth); }
