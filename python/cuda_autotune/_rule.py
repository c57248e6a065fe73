"""The launch rule of tuned.json."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

OPERATIONS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "<<": operator.lshift,
    "==": operator.eq,
    "<=": operator.le,
    ">=": operator.ge,
    "log2": lambda number: (number - 1).bit_length(),
    # Arrays lie in their library's pool, so this cannot be told.
    "apart": lambda *_: False,
}


@dataclass(frozen=True)
class Launch:
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    added_arguments: tuple[tuple[int, ...], ...] = ()


def arguments_in(data: Any) -> Iterator[str]:
    """The names of those that a rule, or a part of one, reads."""
    if isinstance(data, list) and data[:1] == ["argument"]:
        yield data[1]
    elif isinstance(data, (list, dict)):
        for part in data.values() if isinstance(data, dict) else data:
            yield from arguments_in(part)


def apply(rule: Mapping[str, Any], original: Launch, arguments: Mapping[str, int]) -> Launch | None:
    """Nothing where the original kernel must run."""
    names = {"shared_bytes": original.shared_bytes}
    for axis, blocks, threads in zip("xyz", original.grid, original.block):
        names.update({f"grid.{axis}": blocks, f"block.{axis}": threads})

    def value_of(formula: Any) -> int:
        if not isinstance(formula, list):
            return names[formula] if isinstance(formula, str) else int(formula)
        if formula[0] == "argument":
            return arguments[formula[1]]
        return OPERATIONS[formula[0]](*map(value_of, formula[1:]))

    if not all(map(value_of, rule["conditions"])):
        return None
    return Launch(
        tuple(map(value_of, rule["grid"])),
        tuple(map(value_of, rule["block"])),
        value_of(rule["shared_bytes"]),
        tuple(tuple(map(value_of, added["values"])) for added in rule["added_arguments"]),
    )
