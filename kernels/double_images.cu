// Doubles the width and height of a batch of images. Each thread takes its 64-bit index apart by divisions.
//
//   cuda-autotune double_images.cu --entry DoubleImages
#include "sample.cuh"

__global__ void DoubleImages(float* out, const float* in, size_t images, size_t height, size_t width) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= images * height * width) return;
  const size_t col = i % width, row = i / width % height, image = i / (height * width);
  out[i] = in[(image * (height / 2) + row / 2) * (width / 2) + col / 2];
}

int main() {
  const int images = 96, height = 360, width = 600, count = images * height * width;
  const sample::Input<float> in(count / 4);
  const sample::Buffer<float> out(count);

  const auto launch = [&] {
    DoubleImages<<<sample::blocks_for(count, 256), 256>>>(out.device(), in.device(), images, height, width);
  };
  const auto expected = [&](size_t at) { return in[at / width / 2 * (width / 2) + at % width / 2]; };
  return sample::run(launch, out, expected, 0);
}
