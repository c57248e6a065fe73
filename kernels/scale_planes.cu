// Scales every plane of a stack of small images. A thread takes one pixel through all planes, so the grid is far too
// small for the GPU.
//
//   cuda-autotune scale_planes.cu --entry ScalePlanes
#include "sample.cuh"

__global__ void ScalePlanes(float* out, const float* in, const float* gains, int pixels, int planes) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= pixels) return;
  for (int plane = 0; plane < planes; ++plane) out[plane * pixels + pixel] = gains[plane] * in[plane * pixels + pixel];
}

int main() {
  const int pixels = 4096, planes = 2048, threads = 256, blocks = sample::blocks_for(pixels, threads);
  const sample::Input<float> in(pixels * planes), gains(planes);
  const sample::Buffer<float> out(pixels * planes);

  const auto launch = [&] {
    ScalePlanes<<<blocks, threads>>>(out.device(), in.device(), gains.device(), pixels, planes);
  };
  return sample::run(launch, out, [&](size_t i) { return gains[i / pixels] * in[i]; }, 1e-6);
}
