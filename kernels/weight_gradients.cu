// Each thread adds its sample's share to the gradients of a few weights, so all lanes of a warp contend for one float.
//
//   cuda-autotune weight_gradients.cu --entry WeightGradients --reorder
#include "sample.cuh"

__global__ void WeightGradients(float* gradients, const float* features, const float* errors, int samples,
                                int weights) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= samples) return;
  for (int weight = 0; weight < weights; ++weight)
    atomicAdd(&gradients[weight], errors[i] * features[weight * samples + i]);
}

int main() {
  const int samples = 1 << 17, weights = 16, threads = 256, blocks = sample::blocks_for(samples, threads);
  const sample::Input<float> features(weights * samples), errors(samples);
  const sample::Buffer<float> gradients(weights);

  const auto launch = [&] {
    sample::check(cudaMemsetAsync(gradients.device(), 0, weights * sizeof(float)));
    WeightGradients<<<blocks, threads>>>(gradients.device(), features.device(), errors.device(), samples, weights);
  };
  const auto expected = [&](size_t weight) {
    double sum = 0;
    for (int i = 0; i < samples; ++i) sum += errors[i] * features[weight * samples + i];
    return sum;
  };
  return sample::run(launch, gradients, expected, 0.05);
}
