// A histogram of each column of an image. The pixels choose which count to raise, so the compiler keeps the counts
// in local memory.
//
//   cuda-autotune local_histogram.cu --entry ColumnHistograms
#include "sample.cuh"

constexpr int kBins = 8;
constexpr int kLevelsPerBin = 256 / kBins;

__global__ void ColumnHistograms(int* histograms, const unsigned char* image, int width, int height) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= width) return;
  int counts[kBins] = {};
  for (int row = 0; row < height; ++row) ++counts[image[row * width + col] / kLevelsPerBin];
  for (int bin = 0; bin < kBins; ++bin) histograms[bin * width + col] = counts[bin];
}

int main() {
  const int width = 1 << 19, height = 128, threads = 256, blocks = sample::blocks_for(width, threads);
  const sample::Input<unsigned char> image(width * height, 0, 256);
  const sample::Buffer<int> histograms(kBins * width);

  const auto launch = [&] {
    ColumnHistograms<<<blocks, threads>>>(histograms.device(), image.device(), width, height);
  };
  const auto expected = [&](size_t i) {
    int count = 0;
    for (int row = 0; row < height; ++row) count += size_t(image[row * width + i % width]) / kLevelsPerBin == i / width;
    return count;
  };
  return sample::run(launch, histograms, expected, 0);
}
