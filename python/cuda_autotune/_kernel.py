"""Launching a result through CuPy."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _rule
from ._arrays import Array, blocks_of, cupy, device_of, is_tensor, numpy
from ._parameters import (
    Number,
    Pointer,
    Struct,
    bfloat16_bits,
    count_from,
    extents_from,
    parameters_of,
    require_count,
)

MOST_PLANS = 1024
USUAL_SHARED_BYTES = 48 << 10  # a kernel must ask for more
# A rule asks of a pointer only how it is aligned.
ALIGNMENT_BITS = 0xFF


@dataclass(frozen=True)
class Code:
    source: str
    name: str
    options: tuple[str, ...]
    backend: str = "nvrtc"

    def compile(self) -> Any:
        # CuPy adds this one itself.
        options = tuple(option for option in self.options if not option.lstrip("-").startswith("ftz"))
        if self.backend != "nvrtc":
            return cupy().RawKernel(self.source, self.name, options, self.backend)
        module = cupy().RawModule(code=self.source, options=options, name_expressions=[self.name])
        return module.get_function(self.name)


class OtherArray(Exception):
    """An argument for a pointer is not a CuPy array of a type that has been seen to fit."""


def by_value(data: bytes) -> Any:
    return numpy().frombuffer(data, [("bytes", "uint8", len(data))])


def converter_for(parameter: Pointer | Number | Struct) -> Callable[[Any], Any]:
    """From an argument to what CuPy passes on as the parameter's type. It passes an int as 64 bits, low ones first."""
    if isinstance(parameter, Struct):
        return lambda value: by_value(parameter.bytes_from(value))

    if isinstance(parameter, Pointer):
        array_type, fits = cupy().ndarray, functools.lru_cache(None)(lambda dtype: parameter.takes(str(dtype)))

        def pointer(value: Any) -> Any:
            if type(value) is array_type and fits(value.dtype):
                return value
            raise OtherArray

        return pointer

    if parameter.type == "bfloat16":
        return lambda value: bfloat16_bits(parameter.number_from(value))
    own_type = numpy().dtype(parameter.type).type
    if parameter.is_float:
        return lambda value: (
            value
            if type(value) is own_type
            else own_type(value if type(value) is float else parameter.number_from(value))
        )

    values = range(parameter.values.start, min(parameter.values.stop, 2**63))
    return lambda value: (
        value
        if type(value) is own_type or (type(value) is int and value in values)
        else own_type(parameter.number_from(value))
    )


def reader_for(name: str, parameters: Sequence[Pointer | Number | Struct]) -> Callable[[list[Any]], Any]:
    """From the converted arguments to one that a rule reads."""
    for index, parameter in enumerate(parameters):
        if parameter.name == name and isinstance(parameter, Pointer):
            return lambda values: (
                (values[index] if type(values[index]) is int else values[index].data.ptr) & (ALIGNMENT_BITS)
            )
        if parameter.name == name:
            return lambda values: values[index]
        for field in parameter.fields if isinstance(parameter, Struct) else ():
            if field.name == name:
                return lambda values: field.read(values[index].tobytes())
    raise ValueError(f"the launch rule reads '{name}', which the kernel does not have")


@functools.lru_cache(MOST_PLANS)
def cupy_stream(handle: int) -> Any:
    cuda = cupy().cuda
    if not hasattr(cuda.Stream, "from_external"):  # before CuPy 14
        return cuda.ExternalStream(handle)
    return cuda.Stream.from_external(type("Stream", (), {"__cuda_stream__": lambda _: (0, handle)})())


class TunedKernel:
    """It takes the original's launch, as a cupy.RawKernel does, and runs the original where the tuned kernel must not."""

    def __init__(self, original: Code, tuned: Code | None, exported: dict[str, Any]) -> None:
        self._original, self._tuned = original, tuned
        self._arch, self._rule = exported["arch"], exported["rule"]
        self._parameters = parameters_of(exported["parameters"])
        self._converters = [converter_for(parameter) for parameter in self._parameters]
        self._read_names = list(dict.fromkeys(_rule.arguments_in(self._rule)))
        self._readers = [reader_for(name, self._parameters) for name in self._read_names]
        self._current_device = cupy().cuda.runtime.getDevice
        self._compiled = functools.lru_cache(None)(Code.compile)
        self._plan = functools.lru_cache(MOST_PLANS)(self._make_plan)

    def __call__(self, grid: Any, block: Any, args: Sequence[Any], *, shared_mem: int = 0) -> None:
        """Launches on PyTorch's current stream if an argument is one of its tensors on a GPU, and else on CuPy's."""
        if type(args) is not tuple or len(args) != len(self._converters):
            require_count(self._parameters, args)
        try:
            values = [convert(value) for convert, value in zip(self._converters, args)]
        except OtherArray:
            values = None
        if values is None:
            self._launch_with_any_arrays(grid, block, args, shared_mem)
        else:
            self._launch(grid, block, values, shared_mem)

    def _make_plan(self, device: int, grid: Any, block: Any, shared_mem: int, *read: Any) -> tuple[Any, ...]:
        code = self._original
        launch = _rule.Launch(
            extents_from("grid", grid), extents_from("block", block), count_from("shared_mem", shared_mem)
        )
        # The variant may rest on how the source reads for the architecture that it was made for.
        if self._tuned and "sm_" + cupy().cuda.Device(device).compute_capability == self._arch.rstrip("af"):
            tuned = _rule.apply(self._rule, launch, dict(zip(self._read_names, map(int, read))))
            code, launch = (self._tuned, tuned) if tuned else (code, launch)
        kernel = self._compiled(code)
        if launch.shared_bytes + kernel.shared_size_bytes > USUAL_SHARED_BYTES:
            kernel.max_dynamic_shared_size_bytes = max(launch.shared_bytes, kernel.max_dynamic_shared_size_bytes)
        added = [by_value(numpy().array(each, "uint32").tobytes()) for each in launch.added_arguments]
        return kernel, launch.grid, launch.block, launch.shared_bytes, added

    def _launch(self, grid: Any, block: Any, values: list[Any], shared_mem: int) -> None:
        if type(grid) is not tuple or type(block) is not tuple:
            grid, block = extents_from("grid", grid), extents_from("block", block)
        read = [read(values) for read in self._readers]
        kernel, grid, block, shared_mem, added = self._plan(self._current_device(), grid, block, shared_mem, *read)
        kernel(grid, block, (*added, *values), shared_mem=shared_mem)

    def _launch_with_any_arrays(self, grid: Any, block: Any, args: Sequence[Any], shared_mem: int) -> None:
        arrays: dict[str, Array] = {}
        values: dict[str, Any] = {}
        for parameter, convert, value in zip(self._parameters, self._converters, args):
            if not isinstance(parameter, Pointer):
                values[parameter.name] = convert(value)
                continue
            if array := parameter.array_from(value):
                arrays[parameter.name] = array
            values[parameter.name] = array.address if array else 0

        cuda, device = cupy().cuda, device_of(arrays)
        with cuda.Device(device):
            stream = cuda.get_current_stream()
            if any(array.device is not None and is_tensor(array.owner) for array in arrays.values()):
                stream = cupy_stream(sys.modules["torch"].cuda.current_stream(device).cuda_stream)
            with stream:
                copies = upload({name: array for name, array in arrays.items() if array.device is None}, values)
                self._launch(grid, block, list(values.values()), shared_mem)
                for host, copy in copies:
                    if host is not None:
                        copy.get(out=host)
                if copies:
                    stream.synchronize()


def upload(arrays: dict[str, Array], values: dict[str, Any]) -> list[tuple[Any, Any]]:
    """Points `values` at copies on the GPU. Gives each array's copy, after the memory to copy it back to, if any."""
    copies = []
    for block in blocks_of(arrays.items()):
        host = block.contents()
        copy = cupy().empty(block.offset + block.bytes, "uint8")[block.offset :]
        copy.set(host)
        for name in block.names:
            start = arrays[name].address - block.address
            values[name] = copy.data.ptr + start
            part = slice(start, start + arrays[name].bytes)
            copies.append((host[part] if arrays[name].is_writable else None, copy[part]))
    return copies
