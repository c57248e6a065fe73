// A float4 version that touches more sectors than the scalar one would: each thread takes four vectors in a row, so
// the lanes of one load are 64 bytes apart.
//
//   cuda-autotune scale_runs.cu --entry Scale
#include "sample.cuh"

constexpr int kVectorsPerThread = 4;

__global__ void Scale(float4* out, const float4* in, float factor) {
  const int first = kVectorsPerThread * (blockIdx.x * blockDim.x + threadIdx.x);
  for (int k = 0; k < kVectorsPerThread; ++k) {
    const float4 value = in[first + k];
    out[first + k] = make_float4(factor * value.x, factor * value.y, factor * value.z, factor * value.w);
  }
}

int main() {
  const int vectors = 1 << 23, threads = 256, blocks = vectors / kVectorsPerThread / threads;
  const sample::Input<float> in(4 * vectors);
  const sample::Buffer<float> out(4 * vectors);

  const auto launch = [&] {
    Scale<<<blocks, threads>>>(reinterpret_cast<float4*>(out.device()), reinterpret_cast<float4*>(in.device()), 0.5f);
  };
  return sample::run(launch, out, [&](size_t i) { return 0.5 * in[i]; }, 0);
}
