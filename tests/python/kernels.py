"""What the tests tune."""

import numpy

SAXPY = """extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
"""

# It has every kind of parameter, and takes a rule with each kind of added argument.
MIXED = """#include <cuda_bf16.h>
struct Shape { int width; float gains[2]; bool flip; };
template <class T>
__global__ void mixed(T* out, const T* in, const void* unused, Shape shape, __nv_bfloat16 bias, unsigned long long n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i / shape.width] * shape.gains[shape.flip] + __bfloat162float(bias);
}
"""
SHAPE = numpy.dtype([("width", "int32"), ("gains", "float32", 2), ("flip", "bool")], align=True)


def shape(width):
    return numpy.array((width, (0.25, 3), True), SHAPE)
