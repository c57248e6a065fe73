// Few bodies, each pulled by many sources, which a block reads in tiles.
//
//   cuda-autotune pull_bodies.cu --entry PullBodies
#include "sample.cuh"

constexpr int kTile = 128;

__global__ void PullBodies(float* pulls, const float* bodies, const float* sources, int count) {
  __shared__ float tile[kTile];
  const int body = blockIdx.x * kTile + threadIdx.x;
  const float own = bodies[body];
  float pull = 0;
  for (int first = 0; first < count; first += kTile) {
    const int source = first + threadIdx.x;
    if (source < count) tile[threadIdx.x] = sources[source];
    __syncthreads();
    for (int k = 0; k < min(kTile, count - first); ++k) pull += expf(-fabsf(tile[k] - own)) / (2 + own * tile[k]);
    __syncthreads();
  }
  pulls[body] = pull;
}

int main() {
  const int body_count = 16 * kTile, count = 20000;
  const sample::Input<float> bodies(body_count), sources(count);
  const sample::Buffer<float> pulls(body_count);

  const auto launch = [&] {
    PullBodies<<<body_count / kTile, kTile>>>(pulls.device(), bodies.device(), sources.device(), count);
  };
  const auto expected = [&](size_t body) {
    double pull = 0;
    for (int k = 0; k < count; ++k)
      pull += std::exp(-std::abs(sources[k] - bodies[body])) / (2 + bodies[body] * sources[k]);
    return pull;
  };
  return sample::run(launch, pulls, expected, 0.5);
}
