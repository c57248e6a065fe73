// Blends four frames through a tone curve. Gains and curve are in constant memory: all lanes read the same gain, which
// is free, but each pixel picks its own point of the curve, and those are served one at a time.
//
//   cuda-autotune tone_curve.cu --entry ToneCurve
#include "sample.cuh"

constexpr int kLevels = 256;

__constant__ float curve[kLevels];
__constant__ float gains[4];

__global__ void ToneCurve(float* out, const unsigned char* frames, int pixels) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pixels) return;
  float sum = 0;
  for (int frame = 0; frame < 4; ++frame) {
    const float tone = curve[frames[frame * pixels + i]];
    sum += gains[frame] * tone;
  }
  out[i] = sum;
}

int main() {
  const int pixels = 1 << 23, threads = 256, blocks = sample::blocks_for(pixels, threads);
  const float host_gains[4] = {0.4f, 0.3f, 0.2f, 0.1f};
  float host_curve[kLevels];
  for (int level = 0; level < kLevels; ++level) host_curve[level] = std::sqrt(level / 255.0f);
  sample::check(cudaMemcpyToSymbol(curve, host_curve, sizeof host_curve));
  sample::check(cudaMemcpyToSymbol(gains, host_gains, sizeof host_gains));
  const sample::Input<unsigned char> frames(4 * pixels, 0, kLevels);
  const sample::Buffer<float> out(pixels);

  const auto launch = [&] { ToneCurve<<<blocks, threads>>>(out.device(), frames.device(), pixels); };
  const auto expected = [&](size_t i) {
    double sum = 0;
    for (int frame = 0; frame < 4; ++frame) sum += host_gains[frame] * host_curve[int(frames[frame * pixels + i])];
    return sum;
  };
  return sample::run(launch, out, expected, 1e-6);
}
