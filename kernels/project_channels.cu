// Projects each point's features onto a few channels. The loops over the sums end at a run-time bound, so the
// compiler keeps the sums in local memory.
//
//   cuda-autotune project_channels.cu --entry Project
#include "sample.cuh"

#define MAX_CHANNELS 24

__global__ void Project(float* out, const float* points, const float* weights, int count, int features, int channels) {
  const int p = blockIdx.x * blockDim.x + threadIdx.x;
  if (p >= count) return;
  float sums[MAX_CHANNELS];
  for (int c = 0; c < channels; ++c) sums[c] = 0.0f;
  for (int f = 0; f < features; ++f) {
    const float feature = points[f * count + p];
    for (int c = 0; c < channels; ++c) sums[c] += feature * weights[f * MAX_CHANNELS + c];
  }
  for (int c = 0; c < channels; ++c) out[c * count + p] = sums[c];
}

int main() {
  const int count = 1 << 19, features = 64, channels = 20, threads = 256, blocks = sample::blocks_for(count, threads);
  const sample::Input<float> points(features * count), weights(features * MAX_CHANNELS);
  const sample::Buffer<float> out(channels * count);

  const auto launch = [&] {
    Project<<<blocks, threads>>>(out.device(), points.device(), weights.device(), count, features, channels);
  };
  const auto expected = [&](size_t i) {
    double sum = 0;
    for (int f = 0; f < features; ++f) sum += points[f * count + i % count] * weights[f * MAX_CHANNELS + i / count];
    return sum;
  };
  return sample::run(launch, out, expected, 1e-4);
}
