"""The arrays of NumPy, CuPy, PyTorch and others, as the memory that a kernel gets."""

from __future__ import annotations

import ctypes
import functools
import importlib
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

DLPACK_HOST = 1
# What a pointer keeps of its alignment in a copy. Arrays start at multiples of these.
HOST_ALIGNMENT = 16
DEVICE_ALIGNMENT = 256


def cupy() -> Any:
    try:
        return importlib.import_module("cupy")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("this needs CuPy: pip install cupy-cuda13x, or cupy-cuda12x") from error


@functools.cache
def numpy() -> Any:
    """Imported late, since the command starts through this package."""
    return importlib.import_module("numpy")


@dataclass(frozen=True)
class Array:
    owner: Any  # keeps the memory alive
    address: int
    bytes: int  # from the first element to the end of the last
    dtype: str  # such as float32
    device: int | None  # None on the host
    is_writable: bool = True


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def span(name: str, shape: Sequence[int], strides: Sequence[int], item_bytes: int) -> int:
    if 0 in shape:
        return 0
    if any(stride < 0 and extent > 1 for extent, stride in zip(shape, strides)):
        raise ValueError(f"argument '{name}' runs backwards through memory; expected strides that are not negative")
    return item_bytes + sum((extent - 1) * stride for extent, stride in zip(shape, strides))


def array_of(name: str, value: Any) -> Array | None:
    """Nothing for what is no array. PyTorch's own interfaces would refuse bfloat16, or a tensor with a gradient."""
    if is_tensor(value):
        if value.device.type not in ("cpu", "cuda"):
            raise ValueError(f"argument '{name}' is on {value.device}; expected a tensor on a GPU or the CPU")
        size = value.element_size()
        length = span(name, value.shape, [stride * size for stride in value.stride()], size)
        return Array(value, value.data_ptr(), length, str(value.dtype).removeprefix("torch."), value.device.index)

    if hasattr(value, "__cuda_array_interface__"):
        value = cupy().asarray(value)
    elif not isinstance(value, numpy().ndarray):
        if not hasattr(value, "__dlpack__"):
            return None
        value = (numpy() if value.__dlpack_device__()[0] == DLPACK_HOST else cupy()).from_dlpack(value)
    length = span(name, value.shape, value.strides, value.itemsize)
    if isinstance(value, numpy().ndarray):
        return Array(value, value.ctypes.data, length, str(value.dtype), None, value.flags.writeable)
    return Array(value, value.data.ptr, length, str(value.dtype), value.device.id)


def device_of(arrays: dict[str, Array]) -> int | None:
    devices = {array.device: name for name, array in arrays.items() if array.device is not None}
    if len(devices) > 1:
        places = " and ".join(f"'{name}' on GPU {device}" for device, name in devices.items())
        raise ValueError(f"the arguments are {places}; expected them on one")
    return next(iter(devices), None)


@dataclass
class Block:
    """The memory of arrays that overlap. The first of them starts it."""

    names: list[str]
    address: int
    bytes: int
    device: int | None

    @property
    def alignment(self) -> int:
        return HOST_ALIGNMENT if self.device is None else DEVICE_ALIGNMENT

    @property
    def offset(self) -> int:
        return self.address % self.alignment

    def contents(self) -> Any:
        """As a NumPy array of bytes, which on the host is the memory itself."""
        if self.device is None:
            return numpy().frombuffer((ctypes.c_char * self.bytes).from_address(self.address), "uint8")
        cuda = cupy().cuda
        with cuda.Device(self.device) as device:
            device.synchronize()
            memory = cuda.UnownedMemory(self.address, self.bytes, self, self.device)
            return cupy().ndarray(self.bytes, "uint8", cuda.MemoryPointer(memory, 0)).get()


def blocks_of(arrays: Iterable[tuple[str, Array]]) -> list[Block]:
    blocks: list[Block] = []
    for name, array in sorted(arrays, key=lambda each: (each[1].device is None, each[1].address)):
        last = blocks[-1] if blocks else None
        if last and last.device == array.device and array.address < last.address + last.bytes:
            last.names.append(name)
            last.bytes = max(last.bytes, array.address + array.bytes - last.address)
        else:
            blocks.append(Block([name], array.address, array.bytes, array.device))
    return blocks
