"""Running the program that the package holds."""

from __future__ import annotations

import json
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PREFIX = Path(__file__).absolute().parent / "prefix"

BAD_INPUT = 2
# How the lines begin with which the command goes from one stage to the next.
STAGES = ("Building", "Searching", "Confirming")


class TuningError(RuntimeError):
    """The command failed, for a cause that does not lie in what it was given."""


def program() -> str:
    return str(PREFIX / "bin/cuda-autotune")


def check(status: int, errors: str) -> None:
    if status != 0:
        message = errors.strip().removeprefix("cuda-autotune: ") or f"cuda-autotune ended with status {status}"
        raise ValueError(message) if status == BAD_INPUT else TuningError(message)


def output_of(words: Sequence[str], folder: Path) -> str:
    run = subprocess.run(
        [program(), *words], cwd=folder, check=False, capture_output=True, encoding="utf-8", errors="replace"
    )
    check(run.returncode, run.stderr)
    return run.stdout


def describe(words: Sequence[str], folder: Path) -> dict[str, Any]:
    description: dict[str, Any] = json.loads(output_of([*words, "--describe"], folder))
    return description


def run(words: Sequence[str], folder: Path, title: str, *, progress: bool) -> None:
    # Here, since the command itself starts through this package, and should not wait for it.
    from tqdm.auto import tqdm

    layout = "{desc} {bar} {elapsed}"
    with (
        tempfile.TemporaryFile() as errors,
        tqdm(total=len(STAGES), desc=title, disable=not progress, leave=False, bar_format=layout) as bar,
        subprocess.Popen(
            [program(), *words], cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        ) as child,
    ):

        def follow() -> None:
            for line in child.stdout or ():
                stage = line.decode(errors="replace").split(" ")[0].strip()
                if stage in STAGES:
                    bar.n = STAGES.index(stage)
                    bar.set_description_str(f"{title}: {stage.lower()}", refresh=False)

        follower = threading.Thread(target=follow)
        follower.start()
        try:
            while follower.is_alive():
                follower.join(0.5)
                bar.refresh()
        except BaseException:
            child.terminate()
            follower.join()
            raise
        status = child.wait()
        errors.seek(0)
        check(status, errors.read().decode(errors="replace"))
