"""A kernel's parameters, and the checks of what is given for them."""

from __future__ import annotations

import math
import numbers
import operator
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._arrays import Array, array_of, numpy

# A type, and others whose arrays hold the same numbers.
ALIKE = {
    "bool": ("int8", "uint8"),
    "float32": ("complex64",),
    "float64": ("complex128",),
    **{f"int{bits}": (f"uint{bits}",) for bits in (16, 32, 64)},
    **{f"uint{bits}": (f"int{bits}",) for bits in (16, 32, 64)},
}
# Pointers to these lead to anything.
UNTYPED = (None, "int8", "uint8")


def holds(dtype: str, number_type: str | None) -> bool:
    return dtype == number_type or dtype in ALIKE.get(number_type or "", ())


def kind_of(value: object) -> str:
    dtype = getattr(value, "dtype", None)
    return type(value).__name__ if dtype is None else f"{type(value).__name__} of {dtype}"


@dataclass(frozen=True)
class Pointer:
    name: str
    element_bytes: int
    type: str | None

    def takes(self, dtype: str) -> bool:
        return self.type in UNTYPED or holds(dtype, self.type)

    def takes_structs_of(self, dtype: Any) -> bool:
        return getattr(dtype, "kind", "") == "V" and dtype.itemsize == self.element_bytes

    def array_from(self, value: object) -> Array | None:
        """Nothing for a null pointer."""
        if value is None:
            return None
        array = array_of(self.name, value)
        if array is None or not (self.takes(array.dtype) or self.takes_structs_of(array.owner.dtype)):
            expected = "an array" if self.type in UNTYPED else f"an array of {self.type}"
            raise TypeError(f"argument '{self.name}' is {kind_of(value)}; expected {expected}, or None")
        return array if array.bytes > 0 else None


@dataclass(frozen=True)
class Number:
    name: str
    type: str
    offset: int = 0  # in its struct

    @property
    def is_float(self) -> bool:
        return "float" in self.type

    @property
    def values(self) -> range:
        """Of an integer or a bool."""
        if self.type == "bool":
            return range(2)
        info = numpy().iinfo(self.type)
        return range(info.min, info.max + 1)

    def is_type_of(self, value: object) -> bool:
        return self.type != "bfloat16" and type(value) is numpy().dtype(self.type).type

    def number_from(self, value: Any) -> float:
        """An int, if that is its type."""
        if isinstance(value, numpy().bool_):
            value = bool(value)
        if not issubclass(type(value), numbers.Real if self.is_float else numbers.Integral):
            expected = "a real number" if self.is_float else "an integer"
            raise TypeError(f"argument '{self.name}' is {kind_of(value)}; expected {expected} for its {self.type}")
        if self.is_float:
            return float(value)
        number, values = operator.index(value), self.values
        if number not in values:
            raise ValueError(f"argument '{self.name}' is {value}; expected {values.start} to {values.stop - 1}")
        return number

    def read(self, data: bytes) -> float:
        if self.type == "bfloat16":
            return float(struct.unpack("f", b"\0\0" + data[self.offset : self.offset + 2])[0])
        return self.number_from(numpy().frombuffer(data, self.type, 1, self.offset)[0])


def bfloat16_bits(number: float) -> int:
    bits = int(numpy().float32(number).view("uint32"))
    return 0x7FFF if math.isnan(number) else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


@dataclass(frozen=True)
class Struct:
    name: str
    bytes: int
    fields: tuple[Number, ...]

    def consists_of(self, dtype: str) -> bool:
        return all(holds(dtype, field.type) for field in self.fields)

    def bytes_from(self, value: Any) -> Any:
        is_of_size = isinstance(value, (numpy().ndarray, numpy().generic)) and value.nbytes == self.bytes
        if not is_of_size or not (value.dtype.kind == "V" or self.consists_of(str(value.dtype))):
            raise TypeError(
                f"argument '{self.name}' is {kind_of(value)}; "
                f"expected a NumPy value of {self.bytes} bytes, laid out as the struct is"
            )
        return value.tobytes()


def parameters_of(described: Sequence[dict[str, Any]]) -> list[Pointer | Number | Struct]:
    parameters: list[Pointer | Number | Struct] = []
    for each in described:
        name, pointers = each["name"], each["pointers"]
        fields = tuple(Number(field["name"], field["type"], field["offset"]) for field in each["numbers"])
        if any(other.name == name for other in parameters):
            raise ValueError(f"parameter '{name}' is a pack; expected a name for each parameter")
        if pointers and pointers[0]["name"] == name:
            parameters.append(Pointer(name, pointers[0]["element_bytes"], pointers[0]["type"]))
        elif pointers:
            raise ValueError(f"parameter '{name}' holds the pointer {pointers[0]['name']}; expected it as a parameter")
        elif any(field.type is None for field in fields):
            raise ValueError(f"parameter '{name}' has a number of over 64 bits; expected at most 64")
        else:
            parameters.append(fields[0] if fields and fields[0].name == name else Struct(name, each["bytes"], fields))
    return parameters


def require_count(parameters: Sequence[Pointer | Number | Struct], args: object) -> None:
    if not isinstance(args, (tuple, list)) or len(args) != len(parameters):
        given = f"has {len(args)} values" if isinstance(args, (tuple, list)) else f"is {kind_of(args)}"
        names = ", ".join(parameter.name for parameter in parameters)
        raise TypeError(f"'args' {given}; expected a tuple of {len(parameters)}: ({names})")


def count_from(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < 0:
        raise ValueError(f"'{name}' is {value!r}; expected an integer of 0 or more")
    return int(value)


def extents_from(name: str, value: Any) -> tuple[int, ...]:
    try:
        extents = [operator.index(each) for each in (value if isinstance(value, (tuple, list)) else [value])]
    except TypeError:
        extents = []
    if not 1 <= len(extents) <= 3 or min(extents) < 1:
        raise ValueError(f"'{name}' is {value!r}; expected a tuple of one to three positive integers")
    return (*extents, 1, 1)[:3]
