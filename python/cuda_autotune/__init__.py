"""Makes a CUDA kernel in a string faster. It runs the cuda-autotune command, and reads what that writes."""

from ._command import TuningError
from ._kernel import TunedKernel
from ._result import Finding, Result, load
from ._tune import tune

__all__ = ["Finding", "Result", "TunedKernel", "TuningError", "load", "tune"]
