// Verifies and times the finalists with the explicit call, and then accumulates. The sums are right only if tuning
// left the buffers alone and each launch ran once.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "AddTransposed/variants.cuh"

namespace {

void fail(const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  std::exit(EXIT_FAILURE);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) fail(std::string("CUDA error: ") + cudaGetErrorString(status));
}

void check(const cuda_autotune::Status& status) {
  if (!status) fail(status.error);
}

float* on_gpu(const std::vector<float>& values) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(float)));
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return static_cast<float*>(memory);
}

}  // namespace

int main() {
  constexpr int kSide = 2048;
  constexpr int kLaunches = 10;
  constexpr float kGain = 0.5F;
  std::vector<float> pixels(kSide * kSide);
  std::vector<float> sums(pixels.size(), 1);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<float>(i % 1021);
  const float* image = on_gpu(pixels);
  float* sum = on_gpu(sums);
  const size_t bytes = pixels.size() * sizeof(float);

  check(AddTransposed_variants.set_symbol("gain", &kGain, sizeof kGain));
  const auto launch = AddTransposed_variants(dim3(kSide / 32, kSide / 32), dim3(32, 32));
  check(launch.tune({{sum, bytes}, {image, bytes}}, {}, sum, image, kSide));
  for (int step = 0; step < kLaunches; ++step) check(launch(sum, image, kSide));

  check(cudaMemcpy(sums.data(), sum, bytes, cudaMemcpyDeviceToHost));
  for (size_t i = 0; i < sums.size(); ++i) {
    if (sums[i] != 1 + kLaunches * kGain * pixels[i % kSide * kSide + i / kSide])
      fail("element " + std::to_string(i) + " is wrong");
  }
  const cuda_autotune::Choice choice = launch.choice(sum, image, kSide);
  std::printf("correct, with %s after %d timed launches\n%s\n", choice.variant.c_str(), choice.timed_launches,
              choice.reason.c_str());
}
