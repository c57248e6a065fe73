// CUDA's vector types with their true alignment, so that an access that would fault on a GPU fails the run.
#pragma once

#define EXECUTOR_VECTOR_TYPES(name, T)                                          \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##1 make_##name##1(T x) { return {x}; }                            \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

EXECUTOR_VECTOR_TYPES(char, signed char)
EXECUTOR_VECTOR_TYPES(uchar, unsigned char)
EXECUTOR_VECTOR_TYPES(short, short)
EXECUTOR_VECTOR_TYPES(ushort, unsigned short)
EXECUTOR_VECTOR_TYPES(int, int)
EXECUTOR_VECTOR_TYPES(uint, unsigned)
EXECUTOR_VECTOR_TYPES(long, long)
EXECUTOR_VECTOR_TYPES(ulong, unsigned long)
EXECUTOR_VECTOR_TYPES(longlong, long long)
EXECUTOR_VECTOR_TYPES(ulonglong, unsigned long long)
EXECUTOR_VECTOR_TYPES(float, float)
EXECUTOR_VECTOR_TYPES(double, double)
#undef EXECUTOR_VECTOR_TYPES

struct dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) noexcept
      : x(width), y(height), z(depth) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }

  unsigned x, y, z;
};
