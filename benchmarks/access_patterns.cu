// Kernels with known indices, for model_accuracy. Each makes all four kinds of request with one pattern: it gives
// thread t of a block of 256 the element Pattern::at(t), and no element if that is negative.

// clang-format off
template <int N> struct Stride    { static __device__ int at(int t) { return N * t; } };
template <int N> struct Shift     { static __device__ int at(int t) { return t + N; } };
template <int N> struct Repeat    { static __device__ int at(int t) { return t / N; } };
template <int N> struct Cycle     { static __device__ int at(int t) { return t % N; } };
template <int N> struct Column    { static __device__ int at(int t) { return t % 16 * N + t / 16; } };
template <int N> struct Swizzle   { static __device__ int at(int t) { return t % N * N + (t / N ^ t % N); } };
template <int N> struct Groups    { static __device__ int at(int t) { return t / N * 32; } };
template <int N> struct FirstOnly { static __device__ int at(int t) { return t % 32 < N ? 2 * t : -1; } };
template <int N> struct EveryNth  { static __device__ int at(int t) { return t % N == 0 ? t : -1; } };
// clang-format on

constexpr int kTileBytes = 40 * 1024;

template <class T, class Pattern>
__global__ void Probe(T* out, const T* in) {
  __shared__ T tile[kTileBytes / sizeof(T)];
  const int at = Pattern::at(threadIdx.x);
  const int first = blockIdx.x * (kTileBytes / sizeof(T));
  T value{};
  if (at >= 0) value = in[first + at];
  // The barriers keep the compiler from dropping any of these.
  for (int round = 0; round < 64; ++round) {
    if (at >= 0) tile[at] = value;
    __syncthreads();
    if (at >= 0) value = tile[at];
    __syncthreads();
  }
  if (at >= 0) out[first + at] = value;
}

#define PROBE(T, Pattern) template __global__ void Probe<T, Pattern>(T*, const T*)

PROBE(char, Stride<1>);
PROBE(char, Stride<8>);
PROBE(char, Stride<128>);
PROBE(char, Shift<5>);
PROBE(char, Column<64>);

PROBE(short, Stride<1>);
PROBE(short, Stride<3>);
PROBE(short, Stride<16>);
PROBE(short, Column<32>);
PROBE(short, Repeat<4>);

PROBE(float, Stride<1>);
PROBE(float, Stride<2>);
PROBE(float, Stride<32>);
PROBE(float, Stride<33>);
PROBE(float, Shift<1>);
PROBE(float, Column<16>);
PROBE(float, Column<17>);
PROBE(float, Swizzle<32>);
PROBE(float, Groups<8>);
PROBE(float, FirstOnly<20>);

PROBE(double, Stride<1>);
PROBE(double, Stride<2>);
PROBE(double, Stride<16>);
PROBE(double, Stride<17>);
PROBE(double, Shift<1>);
PROBE(double, Repeat<2>);
PROBE(double, Repeat<32>);
PROBE(double, Cycle<2>);
PROBE(double, Cycle<16>);
PROBE(double, Column<16>);
PROBE(double, Groups<8>);
PROBE(double, FirstOnly<8>);
PROBE(double, EveryNth<2>);

PROBE(float4, Stride<1>);
PROBE(float4, Stride<2>);
PROBE(float4, Stride<3>);
PROBE(float4, Stride<8>);
PROBE(float4, Shift<1>);
PROBE(float4, Repeat<2>);
PROBE(float4, Repeat<4>);
PROBE(float4, Repeat<16>);
PROBE(float4, Repeat<32>);
PROBE(float4, Cycle<2>);
PROBE(float4, Cycle<8>);
PROBE(float4, Column<4>);
PROBE(float4, Groups<4>);
PROBE(float4, FirstOnly<8>);
PROBE(float4, FirstOnly<1>);
PROBE(float4, EveryNth<4>);
