import dataclasses
import sys
import types

import numpy
import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


class FakeArray:
    """One of CuPy's, in the host's memory."""

    def __init__(self, host):
        self.host, self.dtype = host, host.dtype
        self.shape, self.strides, self.itemsize = host.shape, host.strides, host.itemsize
        self.data, self.device = types.SimpleNamespace(ptr=host.ctypes.data), types.SimpleNamespace(id=0)
        self.__cuda_array_interface__ = host.__array_interface__

    def __getitem__(self, part):
        return FakeArray(self.host[part])

    def set(self, host):
        self.host[...] = host

    def get(self, out):
        out[...] = self.host


class FakeContext:
    compute_capability = "90"

    def __init__(self, *_):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def synchronize(self):
        pass


@dataclasses.dataclass
class FakeKernel:
    cupy: types.ModuleType
    code: str
    shared_size_bytes: int = 0
    max_dynamic_shared_size_bytes: int = 0

    def kernel(self, grid, block, args, shared_mem):
        self.cupy.launches.append(
            types.SimpleNamespace(kernel=self, grid=grid, block=block, args=args, shared_mem=shared_mem)
        )
        self.cupy.on_launch(args)


@pytest.fixture
def fake_cupy(monkeypatch):
    """It notes each launch in `launches`, and gives the arguments to `on_launch`."""
    cupy = types.ModuleType("cupy")
    cupy.launches, cupy.on_launch, cupy.ndarray = [], lambda _: None, FakeArray
    cupy.asarray = lambda array: array
    cupy.empty = lambda count, dtype: FakeArray(numpy.empty(count, dtype))
    cupy.RawModule = lambda code, **_: types.SimpleNamespace(get_function=lambda _: FakeKernel(cupy, code))
    runtime = types.SimpleNamespace(getDevice=lambda: 0)
    cupy.cuda = types.SimpleNamespace(runtime=runtime, Device=FakeContext, get_current_stream=FakeContext)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return cupy
