#!/usr/bin/env python3
"""The search of a kernel's own constants, by this tool's --param and by Kernel Tuner. It needs a GPU.

pip install kernel_tuner cuda-python
benchmarks/constant_search.py build/bin/cuda-autotune

Both get the 48 configurations of tiled_product.cu, verify each, and have no cache. Each is timed as a whole process.
Kernel Tuner tries all, so its table gives the time of both choices.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("tiled_product.cu")
SPACE = {"BLOCK": [8, 16, 32], "ROWS": [1, 2, 4, 8], "COLUMNS": [1, 2, 4, 8]}
SIDE = 4096

Configuration = dict[str, int]


def search_with_kernel_tuner(table: Path) -> None:
    import numpy as np
    from kernel_tuner import run_kernel, tune_kernel  # type: ignore[import-not-found]

    kernel = SOURCE.read_text().rpartition("#endif")[2].partition("int main()")[0]
    matrix = (np.arange(SIDE * SIDE) % 251 / 251).astype(np.float32)
    problem = ("Product", kernel, (SIDE, SIDE), [np.zeros_like(matrix), matrix, matrix, np.int32(SIDE)])
    launch = {
        "block_size_names": ["BLOCK", "BLOCK_Y"],
        "grid_div_x": ["BLOCK", "COLUMNS"],
        "grid_div_y": ["BLOCK", "ROWS"],
        "quiet": True,
    }
    answer = run_kernel(*problem, {"BLOCK": 16, "BLOCK_Y": 16, "ROWS": 1, "COLUMNS": 1}, **launch)[0]
    results, _ = tune_kernel(
        *problem,
        SPACE | {"BLOCK_Y": SPACE["BLOCK"]},
        restrictions=["BLOCK == BLOCK_Y", "BLOCK * BLOCK * (ROWS + COLUMNS) * 4 <= 49152"],
        answer=[answer, None, None, None],
        **launch,
    )
    timed = [each for each in results if isinstance(each.get("time"), float)]
    table.write_text(json.dumps([[{name: int(each[name]) for name in SPACE}, each["time"]] for each in timed]))


def seconds_of(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"CUDA_CACHE_DISABLE": "1"})
    return time.perf_counter() - start


def chosen_in(diff: str) -> Configuration:
    definitions = re.findall(r"^\+?#define (\w+) (\d+)", SOURCE.read_text() + diff, re.MULTILINE)
    return {name: int(value) for name, value in definitions}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tool", type=Path)
    parser.add_argument("--budget", default="5", help="the tool's, in seconds")
    parser.add_argument("--table", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.table:
        search_with_kernel_tuner(arguments.table)
        return

    with tempfile.TemporaryDirectory() as folder:
        out, table = Path(folder, "out"), Path(folder, "table.json")
        flags = [f"--param={name}={','.join(map(str, values))}" for name, values in SPACE.items()]
        flags += ["--entry=Product", "--recipe=original", "--no-cache", f"--budget={arguments.budget}", f"--out={out}"]
        our_seconds = seconds_of([str(arguments.tool), str(SOURCE), *flags])
        their_seconds = seconds_of([sys.executable, __file__, str(arguments.tool), f"--table={table}"])
        ours = chosen_in((out / "best.diff").read_text())
        tried = len(json.loads((out / "parameters.json").read_text())["results"])
        times: list[tuple[Configuration, float]] = json.loads(table.read_text())

    theirs, best = min(times, key=lambda each: each[1])
    our_time = next(milliseconds for configuration, milliseconds in times if configuration == ours)
    print("| Tuner | Tried | Choice | Its time, ms | Whole run, s |\n|---|--:|---|--:|--:|")
    print(f"| cuda-autotune | {tried} | {ours} | {our_time:.3f} | {our_seconds:.1f} |")
    print(f"| Kernel Tuner | {len(times)} | {theirs} | {best:.3f} | {their_seconds:.1f} |")


if __name__ == "__main__":
    main()
