// Smooths many time series. Each step needs the one before, and its load waits behind the last step's store.
//
//   cuda-autotune smooth_series.cu --entry Smooth
#include "sample.cuh"

__global__ void Smooth(float* out, const float* in, int series, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= series) return;
  float level = 0.0f;
  for (int step = 0; step < steps; ++step) {
    level = 0.75f * level + in[step * series + i];
    out[step * series + i] = level;
  }
}

int main() {
  const int series = 1 << 15, steps = 512, threads = 128, blocks = sample::blocks_for(series, threads);
  const sample::Input<float> in(series * steps);
  const sample::Buffer<float> out(series * steps);

  const auto launch = [&] { Smooth<<<blocks, threads>>>(out.device(), in.device(), series, steps); };
  const auto expected = [&](size_t last) {
    double level = 0;
    for (size_t i = last % series; i <= last; i += series) level = 0.75 * level + in[i];
    return level;
  };
  return sample::run(launch, out, expected, 1e-4);
}
