"""A launch, as the spec and the data files that the command reads."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from ._arrays import Array, Block, blocks_of, device_of
from ._parameters import Number, Pointer, Struct, count_from, extents_from, require_count

LARGEST_INTEGER = 2**63 - 1  # of TOML


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


class Spec:
    def __init__(
        self,
        parameters: Sequence[Pointer | Number | Struct],
        grid: object,
        block: object,
        args: Sequence[object],
        shared_mem: object,
    ) -> None:
        require_count(parameters, args)
        self._lines = [
            "format = 1",
            f"grid = {list(extents_from('grid', grid))}",
            f"block = {list(extents_from('block', block))}",
            f"shared_bytes = {count_from('shared_mem', shared_mem)}",
            "[arguments]",
        ]
        self._pointers: dict[str, Pointer] = {}
        self._arrays: dict[str, Array] = {}
        self._files: dict[str, tuple[Block, int]] = {}  # with the length of each
        for parameter, value in zip(parameters, args):
            self._add(parameter, value)
        self.device = device_of(self._arrays)
        # By the parameters' order, so that the text does not depend on where the arrays lie.
        for each in sorted(blocks_of(self._arrays.items()), key=lambda it: list(self._arrays).index(it.names[0])):
            self._add_block(each)

    @property
    def text(self) -> str:
        """It tells all of the launch but the arrays' contents."""
        return "\n".join(self._lines) + "\n"

    def write(self, folder: Path) -> Path:
        for name, (block, length) in self._files.items():
            with (folder / name).open("wb") as file:
                file.write(block.contents())
                file.truncate(length)
        (folder / "launch.toml").write_text(self.text, encoding="utf-8")
        return folder / "launch.toml"

    def _set(self, name: str, value: str) -> None:
        self._lines.append(f"{quoted(name)} = {value}")

    def _add(self, parameter: Pointer | Number | Struct, value: object) -> None:
        if isinstance(parameter, Number):
            self._add_number(parameter, parameter.number_from(value))
        elif isinstance(parameter, Struct):
            data = parameter.bytes_from(value)
            for field in parameter.fields:
                self._add_number(field, field.read(data))
        elif array := parameter.array_from(value):
            self._pointers[parameter.name], self._arrays[parameter.name] = parameter, array
        else:
            self._set(parameter.name, "{ null = true }")

    def _add_number(self, number: Number, value: float) -> None:
        if not number.is_float and value > LARGEST_INTEGER:
            raise ValueError(f"argument '{number.name}' is {value}; expected less than 2**63 while tuning")
        self._set(number.name, json.dumps(bool(value)) if number.type == "bool" else repr(value))

    def _elements_in(self, name: str, length: int) -> int:
        count, rest = divmod(length, self._pointers[name].element_bytes)
        if rest != 0:
            size = self._pointers[name].element_bytes
            raise ValueError(f"argument '{name}' starts inside an element; expected a multiple of {size} bytes")
        return count

    def _add_block(self, block: Block) -> None:
        first, size = block.names[0], self._pointers[block.names[0]].element_bytes
        file, count = f"{len(self._files)}.bin", -(-block.bytes // size)
        self._files[file] = (block, count * size)
        # A struct's size may be no divisor of the alignment.
        places = range(block.offset, block.alignment * size, block.alignment)
        offset = self._elements_in(first, next((at for at in places if at % size == 0), block.offset))
        self._set(first, f"{{ file = {quoted(file)}, count = {count}, offset = {offset} }}")
        for name in block.names[1:]:
            offset = self._elements_in(name, self._arrays[name].address - block.address)
            self._set(name, f"{{ alias = {quoted(first)}, offset = {offset} }}")
