"""What a run of the command found, and the file that keeps it."""

from __future__ import annotations

import functools
import html
import json
import os
import tempfile
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from ._kernel import Code, TunedKernel

FORMAT = 1


@dataclass(frozen=True)
class Finding:
    """A line that costs time."""

    kind: str
    line: int
    message: str
    advice: str


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    original: Code
    diff: str  # against the source, as kernel.cu. Empty if nothing won
    tuned_source: str  # tuned.cu
    exported: dict[str, Any]  # tuned.json
    report: dict[str, Any]  # report.json
    page: str  # report.html

    @property
    def speedup(self) -> float | None:
        """As it was measured: 1.0 if nothing won, and None without a GPU."""
        if self.report["outcome"] == "unmeasured":
            return None
        return float(self.report["best"]["speedup"]["median"]) if self.report["best"] else 1.0

    @property
    def findings(self) -> list[Finding]:
        """In the order to fix them."""
        return [Finding(*(each[field.name] for field in fields(Finding))) for each in self.report["findings"]]

    @functools.cached_property
    def kernel(self) -> TunedKernel:
        """A variant that was never verified is not run."""
        exported = self.exported
        tuned = Code(self.tuned_source, exported["kernel"], tuple(exported["nvrtc_options"]))
        return TunedKernel(self.original, tuned if exported["verified"] else None, exported)

    def save(self, path: str | os.PathLike[str]) -> None:
        """It holds the source and the report, but no array's contents."""
        target = Path(path).resolve()
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_text(json.dumps({"format": FORMAT, **asdict(self)}))
            draft.replace(target)

    def __repr__(self) -> str:
        verdict = "unmeasured" if self.speedup is None else f"{self.speedup:.2f}x"
        return f"<cuda_autotune.Result for {self.original.name}: {verdict}, {self.exported['recipe']}>"

    def _repr_html_(self) -> str:
        # In a frame, or its styles would be the notebook's too.
        return f'<iframe sandbox srcdoc="{html.escape(self.page)}" style="width:100%;height:40em;border:0"></iframe>'


def load(path: str | os.PathLike[str]) -> Result:
    """Reads what Result.save() wrote. Its kernel needs only CuPy and NVRTC."""
    try:
        stored = json.loads(Path(path).read_bytes())
        version = stored.pop("format")
        if version == FORMAT:
            original = stored.pop("original")
            return Result(Code(**{**original, "options": tuple(original["options"])}), **stored)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{os.fspath(path)} is no saved result of cuda_autotune") from error
    raise ValueError(f"{os.fspath(path)} is in format {version}, and this version reads format {FORMAT}")
