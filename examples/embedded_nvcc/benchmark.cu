// What the embedded runtime costs. `benchmark` selects over its own launches, and `benchmark tune` with the explicit
// call. Run either twice to see the cache at work, or set CUDA_AUTOTUNE_CACHE=off.
#include <algorithm>
#include <chrono>
#include <string>

#include "matmul.cuh"

namespace {

using Basis = cuda_autotune::Choice::Basis;

struct Problem {
  explicit Problem(int n)
      : A(square_matrix(n, 7)), B(square_matrix(n, 11)), C(square_matrix(n, 0)), grid(n / BLOCK_SIZE, n / BLOCK_SIZE) {}

  void launch() const { MatMul_variants(grid, block)(A, B, C); }
  void launch_original() const { MatMul<<<grid, block>>>(A, B, C); }
  cuda_autotune::Choice choice() const { return MatMul_variants(grid, block).choice(A, B, C); }

  Matrix A, B, C;
  dim3 grid;
  dim3 block{BLOCK_SIZE, BLOCK_SIZE};
};

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

int launches_to_settle(const Problem& problem) {
  int launches = 0;
  for (; problem.choice().basis == Basis::kPending; ++launches) {
    problem.launch();
    check(cudaDeviceSynchronize());
  }
  return launches;
}

// With a cold L2, as the tuner measures. The runtime's own timing is what is being judged, so it is not used.
double gpu_microseconds(const Problem& problem) {
  constexpr size_t kEvictorBytes = size_t{256} << 20;
  void* evictor = nullptr;
  cudaEvent_t start, stop;
  check(cudaMalloc(&evictor, kEvictorBytes));
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  std::vector<double> samples(51);
  for (double& sample : samples) {
    float milliseconds = 0;
    check(cudaMemsetAsync(evictor, 0, kEvictorBytes));
    check(cudaEventRecord(start));
    problem.launch();
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    sample = 1000.0 * milliseconds;
  }
  return median(samples);
}

// Batches are short enough never to fill the launch queue, and the two kinds take turns.
void print_host_cost(const Problem& problem) {
  constexpr int kBatch = 100;
  const auto microseconds_each = [](const auto& launch) {
    check(cudaDeviceSynchronize());
    return 1e6 / kBatch * seconds_for([&] {
             for (int i = 0; i < kBatch; ++i) launch();
           });
  };
  std::vector<double> plain, selected;
  for (int round = 0; round < 501; ++round) {
    plain.push_back(microseconds_each([&] { problem.launch_original(); }));
    selected.push_back(microseconds_each([&] { problem.launch(); }));
  }
  std::printf("host time of a launch: %.2f us with <<<>>>, %.2f us with the runtime running %s\n", median(plain),
              median(selected), problem.choice().variant.c_str());
}

}  // namespace

int main(int count, char** words) {
  const Problem large(2048), small(128);
  MatMul_variants.select(cuda_autotune::Selection::kUnverified);
  if (count > 1 && std::string(words[1]) == "tune") {
    const std::vector buffers{buffer_of(large.A), buffer_of(large.B), buffer_of(large.C)};
    std::printf("tune() took %.3f s\n", seconds_for([&] {
                  check(MatMul_variants(large.grid, large.block).tune(buffers, {}, large.A, large.B, large.C));
                }));
  }
  const int launches = launches_to_settle(large);
  const cuda_autotune::Choice choice = large.choice();
  std::printf("settled after %d launches, with %d timed: %s\n", launches, choice.timed_launches, choice.reason.c_str());
  std::printf("%s takes %.1f us\n", choice.variant.c_str(), gpu_microseconds(large));

  std::printf("a small product settled after %d launches\n", launches_to_settle(small));
  print_host_cost(small);
  check(cudaDeviceSynchronize());
}
