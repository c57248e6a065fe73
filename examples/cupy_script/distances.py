"""The squared distances between two sets of points, by a kernel in a string that one call tunes."""

import cupy
import numpy

import cuda_autotune

SOURCE = r"""
extern "C" __global__ void distances(float* out, const float* a, const float* b, int rows, int columns, int depth) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows || column >= columns) return;
  float sum = 0;
  for (int k = 0; k < depth; ++k) {
    const float difference = a[row * depth + k] - b[column * depth + k];
    sum += difference * difference;
  }
  out[row * columns + column] = sum;
}
"""
original = cupy.RawKernel(SOURCE, "distances")


def launch_for(rows: int, columns: int, depth: int) -> tuple[tuple[int, int], tuple[int, int], tuple]:
    a, b = (cupy.random.rand(count, depth, dtype="float32") for count in (rows, columns))
    sizes = map(numpy.int32, (rows, columns, depth))
    return (-(-columns // 16), -(-rows // 16)), (16, 16), (cupy.zeros((rows, columns), "float32"), a, b, *sizes)


def tuned() -> cuda_autotune.Result:
    return cuda_autotune.tune(original, *launch_for(4096, 4096, 128))


if __name__ == "__main__":
    from cupyx.profiler import benchmark

    result = tuned()
    print(result, *(finding.message for finding in result.findings), sep="\n")
    launch = launch_for(4096, 4096, 128)
    for name, kernel in (("original", original), ("tuned", result.kernel)):
        times = benchmark(kernel, launch, n_repeat=100)
        print(
            f"{name}: {1e6 * numpy.median(times.gpu_times):.0f} us, {1e6 * numpy.median(times.cpu_times):.1f} us a call"
        )
