// The kernel behind Comparer. It is built into the library, so that comparing needs no compiler at run time.
using Bits = unsigned long long;

struct Totals {
  Bits count;
  double magnitude, largest_error, largest_relative_error;
};

__device__ double value_of(unsigned char) { return 0; }
__device__ double value_of(unsigned bits) { return __uint_as_float(bits); }
__device__ double value_of(Bits bits) { return __longlong_as_double(bits); }
__device__ double value_of(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// Doubles that are not negative sort as their bits do.
__device__ void raise(double* most, double value) { atomicMax((Bits*)most, (Bits)__double_as_longlong(value)); }

template <class Word>
__device__ void compare_words(Word got, Word wanted, double typical, Totals& mine) {
  if (got == wanted) return;
  const double error = fabs(value_of(got) - value_of(wanted)), magnitude = fabs(value_of(wanted));
  ++mine.count;
  if (!isfinite(error)) {
    mine.largest_error = mine.largest_relative_error = __longlong_as_double(0x7ff0000000000000);
  } else if (error > 0) {
    mine.magnitude += magnitude;
    mine.largest_error = fmax(mine.largest_error, error);
    mine.largest_relative_error = fmax(mine.largest_relative_error, error / (magnitude + typical));
  }
}

template <class Word>
__device__ void compare_as(const void* actual, const void* expected, Bits bytes, double typical, Totals* totals) {
  constexpr Bits kWords = sizeof(uint4) / sizeof(Word);
  const Word *got = (const Word*)actual, *wanted = (const Word*)expected;
  const Bits first = Bits(blockIdx.x) * blockDim.x + threadIdx.x, step = Bits(gridDim.x) * blockDim.x;
  Totals mine = {};
  // Nearly all of it is the same, which wide loads find out at the memory's speed.
  const Bits packs = (Bits(actual) | Bits(expected)) % sizeof(uint4) == 0 ? bytes / sizeof(uint4) : 0;
  for (Bits pack = first; pack < packs; pack += step) {
    const uint4 left = ((const uint4*)actual)[pack], right = ((const uint4*)expected)[pack];
    if (left.x == right.x && left.y == right.y && left.z == right.z && left.w == right.w) continue;
    for (Bits i = pack * kWords; i < (pack + 1) * kWords; ++i) compare_words(got[i], wanted[i], typical, mine);
  }
  for (Bits i = packs * kWords + first; i < bytes / sizeof(Word); i += step)
    compare_words(got[i], wanted[i], typical, mine);
  if (mine.count == 0) return;
  atomicAdd(&totals->count, mine.count);
  atomicAdd(&totals->magnitude, mine.magnitude);
  raise(&totals->largest_error, mine.largest_error);
  raise(&totals->largest_relative_error, mine.largest_relative_error);
}

extern "C" __global__ void compare(const void* actual, const void* expected, Bits bytes, int float_bytes,
                                   double typical, Totals* totals) {
  if (float_bytes == 2)
    compare_as<unsigned short>(actual, expected, bytes, typical, totals);
  else if (float_bytes == 4)
    compare_as<unsigned>(actual, expected, bytes, typical, totals);
  else if (float_bytes == 8)
    compare_as<Bits>(actual, expected, bytes, typical, totals);
  else
    compare_as<unsigned char>(actual, expected, bytes, typical, totals);
}
