// Stands in for the toolkit's header: half precision with CUDA's sizes, alignments and rounding.
#pragma once

#include "tests/executor/cuda/vector_types.h"

struct __half {
  __half() = default;
  template <class Number, class = decltype(static_cast<_Float16>(Number{}))>
  __half(Number number) : value(static_cast<_Float16>(number)) {}
  operator float() const { return value; }

  _Float16 value;
};

struct alignas(4) __half2 {
  __half x, y;
};

using half = __half;
using half2 = __half2;

#define EXECUTOR_HALF_OPERATOR(op)                                                           \
  inline __half operator op(const __half& a, const __half& b) { return a.value op b.value; } \
  inline __half& operator op## = (__half & a, const __half& b) { return a = a op b; }        \
  inline __half2 operator op(const __half2& a, const __half2& b) { return {a.x op b.x, a.y op b.y}; }
EXECUTOR_HALF_OPERATOR(+)
EXECUTOR_HALF_OPERATOR(-)
EXECUTOR_HALF_OPERATOR(*)
EXECUTOR_HALF_OPERATOR(/)
#undef EXECUTOR_HALF_OPERATOR

inline __half operator-(const __half& a) { return -a.value; }
inline __half __hadd(__half a, __half b) { return a + b; }
inline __half __hsub(__half a, __half b) { return a - b; }
inline __half __hmul(__half a, __half b) { return a * b; }
inline __half2 __hadd2(__half2 a, __half2 b) { return a + b; }
inline __half2 __hmul2(__half2 a, __half2 b) { return a * b; }

inline __half __float2half(float number) { return number; }
inline __half __float2half_rn(float number) { return number; }
inline float __half2float(__half number) { return number; }
inline __half2 make_half2(__half x, __half y) { return {x, y}; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline float2 __half22float2(__half2 pair) { return {pair.x, pair.y}; }
