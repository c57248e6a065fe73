"""The host's time for a warm call of a result's kernel, beside that of the cupy.RawKernel which it was made from."""

import importlib
import statistics
import time
from collections.abc import Callable

import numpy

SOURCE = """extern "C" __global__ void scale(float* y, const float* x, float a, int width, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i / width];
}
"""
# Its rule reads two arguments, and adds two.
RECIPE = "divide(arguments) merge(x,4) at-least(n,1024)"
CALLS, ROUNDS = 500, 41


def main() -> None:
    cupy, cuda_autotune = map(importlib.import_module, ("cupy", "cuda_autotune"))
    raw = cupy.RawKernel(SOURCE, "scale")
    y, x = cupy.zeros(1 << 24, "float32"), cupy.ones(1 << 24, "float32")
    result = cuda_autotune.tune(raw, (y.size // 64,), (64,), (y, x, 2, 3, y.size), recipe=RECIPE)
    if not result.exported["verified"]:
        raise SystemExit(f"{RECIPE} did not win, so there is no tuned kernel to call")

    args = (y, x, numpy.float32(2), numpy.int32(3), numpy.int32(1024))

    def microseconds_a_call(kernel: Callable[..., None]) -> float:
        cupy.cuda.Device().synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            kernel((16,), (64,), args)
        return 1e6 * (time.perf_counter() - start) / CALLS

    rounds = [(microseconds_a_call(raw), microseconds_a_call(result.kernel)) for _ in range(ROUNDS)]
    for name, times in zip(("cupy.RawKernel", "result.kernel"), zip(*rounds)):
        print(f"{name}: {statistics.median(times):.2f} us a call")


if __name__ == "__main__":
    main()
