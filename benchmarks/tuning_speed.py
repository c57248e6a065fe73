#!/usr/bin/env python3
"""Verified variants a second, of this tool and of Kernel Tuner. It needs a GPU.

pip install kernel_tuner cuda-python
benchmarks/tuning_speed.py build/bin/cuda-autotune

The tool searches a sample program. Kernel Tuner then gets the same kernel with a parameter that pads its shared tiles,
and as many values of it as the tool verified variants.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from kernel_tuner import run_kernel, tune_kernel  # type: ignore[import-not-found]

KERNELS = Path(__file__).resolve().parent.parent / "kernels"


@dataclass(frozen=True)
class Sample:
    file: str
    entry: str
    width: int
    height: int
    block: int
    inputs: int
    paddings: dict[str, str]  # each tile's declaration, and what to add to its rows
    call: str  # of the entry, from a kernel that takes out, in0, in1 and so on


MATMUL = Sample(
    "matmul.cu",
    "MatMul",
    width=2048,
    height=2048,
    block=16,
    inputs=2,
    paddings={"a[BLOCK_SIZE][BLOCK_SIZE": "PAD / 8", "b[BLOCK_SIZE][BLOCK_SIZE": "PAD % 8"},
    call="MatMul({WIDTH, HEIGHT, in0}, {WIDTH, HEIGHT, in1}, {WIDTH, HEIGHT, out})",
)
TRANSPOSE = Sample(
    "transpose.cu",
    "Transpose",
    width=8192,
    height=4096,
    block=32,
    inputs=1,
    paddings={"tile[kTile][kTile": "PAD"},
    call="Transpose(out, in0, WIDTH, HEIGHT)",
)
SEARCHES = {
    "matmul-pad": (MATMUL, ["--only", "pad"]),
    "matmul": (MATMUL, []),
    "transpose": (TRANSPOSE, []),
}


@dataclass(frozen=True)
class Speed:
    variants: int
    search_seconds: float
    whole_seconds: float

    @property
    def rate(self) -> float:
        return self.variants / self.search_seconds


def run_tool(tool: Path, sample: Sample, options: list[str]) -> Speed:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [str(tool), str(KERNELS / sample.file), "--entry", sample.entry, "--out", out, "--no-cache"]
        subprocess.run(command + options, check=True, stdout=subprocess.DEVNULL)
        whole = time.perf_counter() - start
        report = json.loads((Path(out) / "report.json").read_text())
    verified = sum(variant["status"] == "ok" for variant in report["variants"][1:])
    return Speed(verified, report["stage_seconds"]["search"], whole)


def parameterised(sample: Sample) -> str:
    text = (KERNELS / sample.file).read_text().partition('#include "sample.cuh"')[2].partition("int main()")[0]
    for declaration, padding in sample.paddings.items():
        if declaration not in text:
            raise ValueError(f"{sample.file} no longer declares {declaration}]")
        text = text.replace(declaration, f"{declaration} + {padding}", 1)
    pointers = "".join(f", float* in{index}" for index in range(sample.inputs))
    return (
        f"#define WIDTH {sample.width}\n#define HEIGHT {sample.height}\n"
        + text.replace("__global__", "__device__ __forceinline__")
        + f"__global__ void tuned(float* out{pointers}) {{ {sample.call}; }}\n"
    )


def run_kernel_tuner(sample: Sample, variants: int) -> Speed:
    count = sample.width * sample.height
    random = np.random.default_rng(0)
    arrays = [np.zeros(count, np.float32)] + [random.random(count, np.float32) for _ in range(sample.inputs)]
    problem = ("tuned", parameterised(sample), (sample.width, sample.height), arrays)
    block = {"block_size_x": sample.block, "block_size_y": sample.block}
    answer: list[Any] = [None] * len(arrays)
    answer[0] = run_kernel(*problem, block | {"PAD": 0}, quiet=True)[0]

    space = {name: [size] for name, size in block.items()} | {"PAD": list(range(1, variants + 1))}
    start = time.perf_counter()
    results, _ = tune_kernel(*problem, space, answer=answer, quiet=True)
    whole = time.perf_counter() - start
    # Its set-up and its own bookkeeping are left out.
    milliseconds = sum(each["compile_time"] + each["verification_time"] + each["benchmark_time"] for each in results)
    return Speed(sum(isinstance(each["time"], float) for each in results), milliseconds / 1000, whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tool", type=Path)
    parser.add_argument("--search", action="append", choices=SEARCHES, help="only this one")
    arguments = parser.parse_args()
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # the tool gets no cache either

    print(f"Kernel Tuner {version('kernel_tuner')}\n")
    print("| Search | Tuner | Variants | Search, s | A second | Whole run, s | Ratio |\n|---|---|--:|--:|--:|--:|--:|")
    for name in arguments.search or SEARCHES:
        sample, options = SEARCHES[name]
        ours = run_tool(arguments.tool, sample, options)
        theirs = run_kernel_tuner(sample, ours.variants)
        for tuner, speed in (("cuda-autotune", ours), ("Kernel Tuner", theirs)):
            print(
                f"| {name} | {tuner} | {speed.variants} | {speed.search_seconds:.2f} | {speed.rate:.1f} "
                f"| {speed.whole_seconds:.1f} | {speed.rate / theirs.rate:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
