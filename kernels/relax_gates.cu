// One step of eight gates for each cell, as a code generator would write it: all operands are read first.
//
//   cuda-autotune relax_gates.cu --entry RelaxGates
#include "sample.cuh"

__global__ void RelaxGates(double* next, const double* gates, const double* constants, double step, int cells) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= cells) return;
  const double gate0 = gates[0 * cells + i];
  const double gate1 = gates[1 * cells + i];
  const double gate2 = gates[2 * cells + i];
  const double gate3 = gates[3 * cells + i];
  const double gate4 = gates[4 * cells + i];
  const double gate5 = gates[5 * cells + i];
  const double gate6 = gates[6 * cells + i];
  const double gate7 = gates[7 * cells + i];
  const double rest0 = constants[0 * cells + i];
  const double rate0 = constants[1 * cells + i];
  const double rest1 = constants[2 * cells + i];
  const double rate1 = constants[3 * cells + i];
  const double rest2 = constants[4 * cells + i];
  const double rate2 = constants[5 * cells + i];
  const double rest3 = constants[6 * cells + i];
  const double rate3 = constants[7 * cells + i];
  const double rest4 = constants[8 * cells + i];
  const double rate4 = constants[9 * cells + i];
  const double rest5 = constants[10 * cells + i];
  const double rate5 = constants[11 * cells + i];
  const double rest6 = constants[12 * cells + i];
  const double rate6 = constants[13 * cells + i];
  const double rest7 = constants[14 * cells + i];
  const double rate7 = constants[15 * cells + i];

  next[0 * cells + i] = rest0 + (gate0 - rest0) * exp(-step * rate0);
  next[1 * cells + i] = rest1 + (gate1 - rest1) * exp(-step * rate1);
  next[2 * cells + i] = rest2 + (gate2 - rest2) * exp(-step * rate2);
  next[3 * cells + i] = rest3 + (gate3 - rest3) * exp(-step * rate3);
  next[4 * cells + i] = rest4 + (gate4 - rest4) * exp(-step * rate4);
  next[5 * cells + i] = rest5 + (gate5 - rest5) * exp(-step * rate5);
  next[6 * cells + i] = rest6 + (gate6 - rest6) * exp(-step * rate6);
  next[7 * cells + i] = rest7 + (gate7 - rest7) * exp(-step * rate7);
}

int main() {
  const int cells = 1 << 20;
  const double step = 0.1;
  const sample::Input<double> gates(8 * cells), constants(16 * cells, 0, 1);
  const sample::Buffer<double> next(8 * cells);

  const auto launch = [&] {
    RelaxGates<<<sample::blocks_for(cells, 256), 256>>>(next.device(), gates.device(), constants.device(), step, cells);
  };
  const auto expected = [&](size_t at) {
    const size_t first = at / cells * 2 * cells + at % cells;
    return constants[first] + (gates[at] - constants[first]) * std::exp(-step * constants[first + cells]);
  };
  return sample::run(launch, next, expected, 1e-12);
}
