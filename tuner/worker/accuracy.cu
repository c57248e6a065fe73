// The kernels behind Accuracy.
using Bits = unsigned long long;

struct Format {
  int bytes, fraction_bits;
  double least_normal;
};

constexpr int kLevels = 12;

struct Deviation {
  Bits differing, unlike;
  double magnitude, largest;
  Bits above[kLevels];
};

__device__ double value_at(const void* numbers, Bits index, Format format) {
  if (format.bytes == 8) return static_cast<const double*>(numbers)[index];
  if (format.bytes == 4) return static_cast<const float*>(numbers)[index];
  const int bits = static_cast<const unsigned short*>(numbers)[index];
  const int one = 1 << format.fraction_bits, fraction = bits & (one - 1), exponent = (bits & 0x7fff) / one;
  double value =
      ldexp(format.least_normal / one * (exponent > 0 ? one + fraction : fraction), exponent > 0 ? exponent - 1 : 0);
  if (exponent == 0x7fff / one) value = __longlong_as_double(fraction == 0 ? 0x7ff0000000000000 : 0x7ff8000000000000);
  return bits >> 15 ? -value : value;
}

extern "C" __global__ void measure(const void* values, const void* originals, const void* twins, Bits count,
                                   Format format, double typical, Deviation* total) {
  Deviation own = {};
  for (Bits i = Bits(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += Bits(gridDim.x) * blockDim.x) {
    const double value = value_at(values, i, format), original = value_at(originals, i, format);
    if (!isfinite(value) || !isfinite(original)) {
      own.unlike += value != original && !(isnan(value) && isnan(original));
      continue;
    }
    const double twin = value_at(twins, i, format), exact = isfinite(twin) ? twin : original;
    if (value == exact) continue;
    ++own.differing;
    own.magnitude += fabs(exact);
    const double units =
        ldexp(fabs(value - exact) / fmax(fabs(exact) + typical, format.least_normal), format.fraction_bits);
    own.largest = fmax(own.largest, units);
    for (int level = 0; level < kLevels; ++level) own.above[level] += units > double(Bits(4) << (2 * level));
  }
  if (own.unlike > 0) atomicAdd(&total->unlike, own.unlike);
  if (own.differing == 0) return;
  atomicAdd(&total->differing, own.differing);
  for (int level = 0; level < kLevels; ++level)
    if (own.above[level] > 0) atomicAdd(&total->above[level], own.above[level]);
  atomicAdd(&total->magnitude, own.magnitude);
  // Doubles that are not negative sort as their bits do.
  atomicMax(reinterpret_cast<Bits*>(&total->largest), Bits(__double_as_longlong(own.largest)));
}

template <class Number>
__device__ void correct_as(void* values, const void* corrections, Bits index) {
  const Number correction = static_cast<const Number*>(corrections)[index];
  if (correction != 0) static_cast<Number*>(values)[index] += correction;
}

extern "C" __global__ void correct(void* values, const void* corrections, Bits count, Format format) {
  for (Bits i = Bits(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += Bits(gridDim.x) * blockDim.x) {
    if (format.bytes == 4) correct_as<float>(values, corrections, i);
    if (format.bytes == 8) correct_as<double>(values, corrections, i);
  }
}
