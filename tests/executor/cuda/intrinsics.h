// What device code has beyond <math.h>.
#pragma once

#include <math.h>

// Mixed operands convert as in arithmetic, which is what CUDA's overloads do. A NaN loses to a number.
template <class A, class B>
auto min(A a, B b) -> decltype(a + b) {
  const decltype(a + b) x = a, y = b;
  return y < x || x != x ? y : x;
}

template <class A, class B>
auto max(A a, B b) -> decltype(a + b) {
  const decltype(a + b) x = a, y = b;
  return y > x || x != x ? y : x;
}

// A false assumption fails the run.
void executor_assume(bool holds);
void* executor_assume_aligned(const void* pointer, size_t alignment);
#define __builtin_assume(holds) executor_assume(holds)
#define __builtin_assume_aligned(pointer, alignment) executor_assume_aligned(pointer, alignment)

template <class T>
T __ldg(const T* address) {
  return *address;
}

template <class T>
T __ldcs(const T* address) {
  return *address;
}

template <class T>
void __stcs(T* address, T value) {
  *address = value;
}

inline float rsqrtf(float x) { return 1.0f / sqrtf(x); }
inline double rsqrt(double x) { return 1.0 / sqrt(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0.0f), 1.0f); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline double __dadd_rn(double x, double y) { return x + y; }
inline double __dmul_rn(double x, double y) { return x * y; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }

// glibc declares these names without defining them.
#define __expf(x) expf(x)
#define __logf(x) logf(x)
#define __sinf(x) sinf(x)
#define __cosf(x) cosf(x)
#define __powf(x, y) powf(x, y)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline unsigned __umulhi(unsigned x, unsigned y) { return static_cast<unsigned>(1ULL * x * y >> 32); }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
