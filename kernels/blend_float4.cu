// Blends two RGBA images with float4 loads and stores. Whether scalar accesses are faster depends on the GPU, and
// where they are not the right answer is "no change".
//
//   cuda-autotune blend_float4.cu --entry Blend
#include "sample.cuh"

__global__ void Blend(float* out, const float* front, const float* back, float opacity, int pixels) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pixels) return;
  const float4 top = reinterpret_cast<const float4*>(front)[i];
  float4 mixed = reinterpret_cast<const float4*>(back)[i];
  mixed.x += opacity * (top.x - mixed.x);
  mixed.y += opacity * (top.y - mixed.y);
  mixed.z += opacity * (top.z - mixed.z);
  mixed.w += opacity * (top.w - mixed.w);
  reinterpret_cast<float4*>(out)[i] = mixed;
}

int main() {
  const int pixels = 1 << 23, threads = 256, blocks = sample::blocks_for(pixels, threads);
  const float opacity = 0.25f;
  const sample::Input<float> front(4 * pixels, 0, 1), back(4 * pixels, 0, 1);
  const sample::Buffer<float> out(4 * pixels);

  const auto launch = [&] { Blend<<<blocks, threads>>>(out.device(), front.device(), back.device(), opacity, pixels); };
  const auto expected = [&](size_t i) { return opacity * front[i] + (1 - opacity) * back[i]; };
  return sample::run(launch, out, expected, 1e-6);
}
