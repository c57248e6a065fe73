"""Launching a result through CuPy."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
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
NUMBER_BYTES = 16
USUAL_SHARED_BYTES = 48 << 10  # a kernel must ask for more
# A rule asks of a pointer only how it is aligned.
ALIGNMENT_BITS = 0xFF

Conversions = list[tuple[int, Callable[[Any], Any]]]  # with their arguments' places

dtype_of = operator.attrgetter("dtype")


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


def by_value(data: bytes) -> Any:
    """A launch reads only as many bytes as the parameter has. CuPy takes a number ten times as fast as a struct."""
    if len(data) <= NUMBER_BYTES:
        return numpy().frombuffer(data.ljust(NUMBER_BYTES, b"\0"), "complex128")[0]
    return numpy().frombuffer(data, [("bytes", "uint8", len(data))])


def converter_for(parameter: Number | Struct) -> Callable[[Any], Any]:
    """From an argument to what CuPy passes on as the parameter's type. It passes an int as 64 bits, low ones first."""
    if isinstance(parameter, Struct):
        return lambda value: by_value(parameter.bytes_from(value))
    if parameter.type == "bfloat16":
        return lambda value: bfloat16_bits(parameter.number_from(value))
    own_type = numpy().dtype(parameter.type).type
    if parameter.is_float:
        return lambda value: own_type(value if type(value) is float else parameter.number_from(value))
    values = range(parameter.values.start, min(parameter.values.stop, 2**63))
    return lambda value: value if type(value) is int and value in values else own_type(parameter.number_from(value))


def reader_for(name: str, parameters: Sequence[Pointer | Number | Struct]) -> Callable[[Sequence[Any]], float]:
    """From the converted arguments to a pointer's alignment, or to a struct's field."""
    for index, parameter in enumerate(parameters):
        if parameter.name == name:
            return lambda values: (it if type(it := values[index]) is int else it.data.ptr) & ALIGNMENT_BITS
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
        self.__name__ = self.name = original.name
        self._original, self._tuned = original, tuned
        self._arch, self._rule = exported["arch"], exported["rule"]
        self._parameters = parameters = parameters_of(exported["parameters"])
        self._converters = {
            index: converter_for(each) for index, each in enumerate(parameters) if not isinstance(each, Pointer)
        }
        self._is_pointer = [isinstance(each, Pointer) for each in parameters]

        read = set(_rule.arguments_in(self._rule))
        self._is_read_number = [isinstance(each, Number) and each.name in read for each in parameters]
        numbers = [each.name for each in compress(parameters, self._is_read_number)]
        others = sorted(read.difference(numbers))
        self._read_names, self._readers = numbers + others, [reader_for(name, parameters) for name in others]

        # A warm call only looks these up.
        self._conversions: dict[tuple[Any, ...], Conversions] = {}
        self._compiled = functools.lru_cache(None)(lambda _device, code: code.compile())
        self._plan = functools.lru_cache(MOST_PLANS)(self._make_plan)
        self._current_device = cupy().cuda.runtime.getDevice

    def __call__(self, grid: Any, block: Any, args: Sequence[Any], *, shared_mem: int = 0) -> None:
        """Launches on PyTorch's current stream if an argument is one of its tensors on a GPU, and else on CuPy's.

        With CuPy's arrays alone it uses the current GPU, as a RawKernel does. With others it uses theirs.
        """
        try:
            conversions = self._conversions[(*map(type, args), *map(dtype_of, compress(args, self._is_pointer)))]
        except (KeyError, AttributeError, TypeError):
            conversions = None
        if conversions is None and (conversions := self._note_types(args)) is None:
            self._launch_with_any_arrays(grid, block, args, shared_mem)
            return
        if conversions:
            args = list(args)
            for index, convert in conversions:
                args[index] = convert(args[index])
        self._launch(grid, block, args, shared_mem)

    def _note_types(self, args: Sequence[Any]) -> Conversions | None:
        """CuPy's own arrays, and NumPy's scalars of the right type, can be passed on as they are."""
        require_count(self._parameters, args)
        conversions = []
        for index, (parameter, value) in enumerate(zip(self._parameters, args)):
            if isinstance(parameter, Pointer):
                if type(value) is not cupy().ndarray or not parameter.takes(str(value.dtype)):
                    return None
            elif not (isinstance(parameter, Number) and parameter.is_type_of(value)):
                conversions.append((index, self._converters[index]))
        self._conversions[(*map(type, args), *map(dtype_of, compress(args, self._is_pointer)))] = conversions
        return conversions

    def _make_plan(self, device: int, grid: Any, block: Any, shared_mem: int, *read: Any) -> tuple[Any, ...]:
        code = self._original
        launch = _rule.Launch(
            extents_from("grid", grid), extents_from("block", block), count_from("shared_mem", shared_mem)
        )
        # The variant may rest on how the source reads for the architecture that it was made for.
        if self._tuned and "sm_" + cupy().cuda.Device(device).compute_capability == self._arch.rstrip("af"):
            tuned = _rule.apply(self._rule, launch, dict(zip(self._read_names, map(int, read))))
            code, launch = (self._tuned, tuned) if tuned else (code, launch)
        kernel = self._compiled(device, code)
        if launch.shared_bytes + kernel.shared_size_bytes > USUAL_SHARED_BYTES:
            kernel.max_dynamic_shared_size_bytes = max(launch.shared_bytes, kernel.max_dynamic_shared_size_bytes)
        added = [by_value(numpy().array(each, "uint32").tobytes()) for each in launch.added_arguments]
        return kernel.kernel, launch.grid, launch.block, launch.shared_bytes, added

    def _launch(self, grid: Any, block: Any, values: Sequence[Any], shared_mem: int) -> None:
        if type(grid) is not tuple or type(block) is not tuple:
            grid, block = extents_from("grid", grid), extents_from("block", block)
        read: Iterable[Any] = compress(values, self._is_read_number)
        if self._readers:
            read = (*read, *[reader(values) for reader in self._readers])
        function, grid, block, shared_mem, added = self._plan(self._current_device(), grid, block, shared_mem, *read)
        function(grid, block, (*added, *values), shared_mem)

    def _launch_with_any_arrays(self, grid: Any, block: Any, args: Sequence[Any], shared_mem: int) -> None:
        arrays: dict[str, Array] = {}
        values: dict[str, Any] = {}
        for index, (parameter, value) in enumerate(zip(self._parameters, args)):
            if not isinstance(parameter, Pointer):
                values[parameter.name] = self._converters[index](value)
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
