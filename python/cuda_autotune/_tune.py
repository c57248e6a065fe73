"""From a kernel in a string and a launch of it to a Result."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

from . import _command
from ._kernel import Code
from ._parameters import kind_of, parameters_of
from ._result import Result, load
from ._spec import Spec

SOURCE_FILE = "kernel.cu"
PRELUDE_FILE = "prelude.h"
PRELUDE = "#include <cassert>\n"  # NVRTC has assert() without
NVRTC_ONLY = ("-default-device", "--device-as-default-execution-space", "-device-int128", "--device-int128")


class RawKernel(Protocol):
    """What is read of a cupy.RawKernel."""

    code: str
    name: str
    options: tuple[str, ...]
    backend: str
    enable_cooperative_groups: bool


def code_of(source: str | RawKernel, name: object, options: Sequence[str]) -> Code:
    if isinstance(options, str) or not all(isinstance(option, str) for option in options):
        raise TypeError(f"'options' is {options!r}; expected a tuple of compiler options")
    if isinstance(source, str):
        if not isinstance(name, str):
            raise TypeError(f"'name' is {kind_of(name)}; expected the kernel's name after its source")
        return Code(source, name, with_absolute_folders(options))
    if not isinstance(getattr(source, "code", None), str):
        raise TypeError(f"'source' is {kind_of(source)}; expected CUDA source, or a cupy.RawKernel made from some")
    if source.enable_cooperative_groups:
        raise ValueError("'source' is launched cooperatively; expected a kernel with a plain launch")
    if source.name.startswith("_Z"):
        raise ValueError(f"'source' has the mangled name {source.name}; expected its code and the name in there")
    return Code(source.code, source.name, with_absolute_folders((*source.options, *options)), source.backend)


def with_absolute_folders(options: Iterable[str]) -> tuple[str, ...]:
    """The command runs in another folder, and so may a program that loads the result."""
    words, rest = [], iter(options)
    for option in rest:
        found = re.fullmatch(r"(?:-I|--include-path)[= ]?(.*)", option)
        words.append("-I" + os.path.abspath(found[1] or next(rest, "")) if found else option)
    return tuple(words)


def compiler_words(options: Sequence[str]) -> list[str]:
    """As CuPy compiles: with its own headers, and with denormals flushed."""
    words = [option for option in options if option not in NVRTC_ONLY]
    cupy = sys.modules.get("cupy")
    origin = cupy.__file__ if cupy else getattr(importlib.util.find_spec("cupy"), "origin", None)
    return [*words, *([f"-I{Path(origin).parent / '_core/include'}"] if origin else []), "--ftz=true"]


def describe_with_own_names(code: Code, words: Sequence[str], folder: Path) -> dict[str, Any]:
    """NVRTC has no C library, so a string may declare uint64_t or gamma itself, and the prelude renames those."""
    (folder / PRELUDE_FILE).write_text(PRELUDE)
    try:
        return _command.describe(words, folder)
    except ValueError as error:
        places = re.findall(rf"^{SOURCE_FILE}:(\d+):(\d+): error: .*redefinition .*different", str(error), re.MULTILINE)
        if not places:
            raise
    lines = code.source.encode().splitlines()
    names = {re.split(rb"\W", lines[int(line) - 1][int(column) - 1 :])[0].decode() for line, column in places}
    renamings = "".join(f"#undef {name}\n#define {name} own_{name}\n" for name in sorted(names))
    (folder / PRELUDE_FILE).write_text(PRELUDE + renamings)
    return _command.describe(words, folder)


def cache_file(*parts: object) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cuda-autotune-python")
    return folder / (hashlib.sha256(json.dumps(parts).encode()).hexdigest() + ".json")


def read_result(code: Code, out: Path) -> Result:
    def text(name: str) -> str:
        return (out / name).read_bytes().decode(errors="replace")

    report = json.loads(text("report.json"))
    diff = text("unmeasured.diff" if report["outcome"] == "unmeasured" else "best.diff")
    return Result(code, diff, text("tuned.cu"), json.loads(text("tuned.json")), report, text("report.html"))


def tune(
    source: str | RawKernel,
    *launch: Any,
    shared_mem: int = 0,
    options: Sequence[str] = (),
    budget: float | None = None,
    reorder: bool = False,
    keep_launch: bool = False,
    recipe: str | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Result:
    """Tunes a kernel for one launch of it, and leaves the arrays as they are.

        tune(source, name, grid, block, args)
        tune(raw_kernel, grid, block, args)

    `shared_mem` and `options` are as CuPy takes them. `budget`, `reorder`, `keep_launch` and `recipe` are the command's
    options of those names. Raises TypeError or ValueError for bad input, and TuningError for any other failure.
    """
    expected = ("name", "grid", "block", "args") if isinstance(source, str) else ("grid", "block", "args")
    if len(launch) != len(expected):
        raise TypeError(f"tune() got {len(launch)} values after 'source'; expected {', '.join(expected)}")
    code = code_of(source, launch[0], options)
    grid, block, args = launch[-3:]
    words = [SOURCE_FILE, f"--entry={code.name}", f"--pre-include={PRELUDE_FILE}", *compiler_words(code.options)]

    with tempfile.TemporaryDirectory(prefix="cuda-autotune-") as name:
        folder = Path(name)
        (folder / SOURCE_FILE).write_bytes(code.source.encode())
        description = describe_with_own_names(code, words, folder)
        spec = Spec(parameters_of(description["parameters"]), grid, block, args, shared_mem)
        if spec.device:
            words.append(f"--device={spec.device}")
            description = _command.describe(words, folder)

        variables = description["variables"]
        if variables and not isinstance(source, str):
            raise ValueError(
                f"'source' uses the variable {variables[0]['name']}, which result.kernel could not share with it; "
                "expected its code and name, if nothing else sets that variable"
            )
        # The original and the tuned kernel are two modules, and each would have its own state.
        keep_launch |= any(not variable["constant"] for variable in variables)
        # Arrays lie in their library's pool, where no launch can tell that they are apart.
        words += ["--skip=restrict"] if recipe is None else [f"--recipe={recipe}"]
        words += [f"--budget={budget}"] * (budget is not None) + ["--reorder"] * reorder
        words += ["--keep-launch"] * keep_launch + ["--no-cache"] * (not cache)

        versions = _command.output_of(["--version"], folder)
        stored = cache_file(versions, description, code.source, code.options, code.backend, words, spec.text)
        with contextlib.suppress(OSError, ValueError):
            if cache:
                return load(stored)
        words += ["--export", "--out=out", f"--launch={spec.write(folder)}"]
        _command.run(words, folder, code.name, progress=progress)
        result = read_result(code, folder / "out")

    with contextlib.suppress(OSError):
        if cache:
            stored.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            result.save(stored)
    return result
