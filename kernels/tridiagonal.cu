// Many small tridiagonal systems with ones beside the diagonal, by the Thomas algorithm. Each thread works in its own
// 128-byte row of shared memory, so a whole warp lands on the same banks.
//
//   cuda-autotune tridiagonal.cu --entry SolveTridiagonal
#include "sample.cuh"

constexpr int kThreads = 128;
constexpr int kUnknowns = 16;

// Element i of system s is at [i * systems + s].
__global__ void SolveTridiagonal(double* x, const double* diagonal, const double* rhs, int systems) {
  __shared__ double factor[kThreads][kUnknowns];
  __shared__ double solution[kThreads][kUnknowns];
  const int t = threadIdx.x;
  const int s = blockIdx.x * kThreads + t;
  if (s >= systems) return;
  for (int i = 0; i < kUnknowns; ++i) {
    factor[t][i] = diagonal[i * systems + s];
    solution[t][i] = rhs[i * systems + s];
  }
  double last_factor = 0.0, last_solution = 0.0;
  for (int i = 0; i < kUnknowns; ++i) {
    last_factor = 1.0 / (factor[t][i] - last_factor);
    last_solution = (solution[t][i] - last_solution) * last_factor;
    factor[t][i] = last_factor;
    solution[t][i] = last_solution;
  }
  for (int i = kUnknowns - 2; i >= 0; --i) solution[t][i] -= factor[t][i] * solution[t][i + 1];
  for (int i = 0; i < kUnknowns; ++i) x[i * systems + s] = solution[t][i];
}

int main() {
  const int systems = 1 << 20;
  const sample::Input<double> diagonal(kUnknowns * systems, 3, 5), rhs(kUnknowns * systems);
  const sample::Buffer<double> x(kUnknowns * systems);
  const int blocks = sample::blocks_for(systems, kThreads);

  const auto launch = [&] {
    SolveTridiagonal<<<blocks, kThreads>>>(x.device(), diagonal.device(), rhs.device(), systems);
  };
  // Gauss-Seidel sweeps, which converge because the diagonal dominates. The array has a zero at each end.
  const auto expected = [&](size_t index) {
    double guess[kUnknowns + 2] = {};
    for (int sweep = 0; sweep < 50; ++sweep) {
      for (int i = 0; i < kUnknowns; ++i) {
        const size_t at = i * systems + index % systems;
        guess[i + 1] = (rhs[at] - guess[i] - guess[i + 2]) / diagonal[at];
      }
    }
    return guess[index / systems + 1];
  };
  return sample::run(launch, x, expected, 1e-12);
}
