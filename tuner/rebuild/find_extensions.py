"""Finds the compile commands of the CUDA extensions among a Python process's libraries.

It runs in that process's own interpreter, with the standard library alone:

    find_extensions.py LIBRARIES SCRATCH

LIBRARIES is a file of paths, each ended by a NUL. SCRATCH/found.json gets `commands`, as compile_commands.json has
them, and `notes` for the user.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import runpy
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

DRY_BUILD = "--dry-build"
PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
# Beyond these, a file or a folder holds data, which no setup.py reads.
MOST_BYTES = 4 << 20
MOST_ENTRIES = 5000

Command = dict[str, Any]


@dataclass
class Found:
    commands: list[Command] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def has_device_code(library: Path) -> bool:
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return data.rfind(b".nv_fatbin\0") >= 0


def add_ninja_build(library: Path, found: Found) -> None:
    """load() and load_inline() leave their build.ninja beside the library."""
    listing = ["ninja", "-C", str(library.parent), "-t", "compdb", "compile", "cuda_compile"]
    commands = json.loads(subprocess.run(listing, check=True, stdout=subprocess.PIPE).stdout)
    found.commands += commands
    generated = library.with_name("cuda.cu")
    if any(Path(command["file"]).resolve() == generated for command in commands):
        found.notes.append(
            f"load_inline() writes {generated} anew from your string. Carry the diff over to that string."
        )


def installed_from_folders() -> Iterator[tuple[Path, Path]]:
    """Each file that pip has installed from a folder on this machine, with that folder."""
    for package in metadata.distributions():
        url = urlparse(json.loads(package.read_text("direct_url.json") or "{}").get("url", ""))
        if url.scheme == "file":
            for file in package.files or ():
                yield Path(file.locate()).resolve(), Path(url2pathname(url.path))


def project_around(library: Path) -> Path | None:
    for folder in library.parents:
        if folder.name in PACKAGE_FOLDERS:
            break
        if (folder / "setup.py").is_file():
            return folder
    return None


def without_data(folder: str, names: list[str]) -> list[str]:
    def is_data(path: Path) -> bool:
        if path.is_symlink():
            return False
        if not os.access(path, os.R_OK):
            return True
        if path.is_dir():
            marks = ("pyvenv.cfg", "conda-meta", ".cuda-autotune-files", "CACHEDIR.TAG")
            return path.name == ".git" or any((path / mark).exists() for mark in marks) or is_crowded(path)
        return not path.is_file() or path.stat().st_size > MOST_BYTES

    return [name for name in names if is_data(Path(folder, name))]


def is_crowded(folder: Path) -> bool:
    return len(os.listdir(folder)) > MOST_ENTRIES


def value_after(flag: str, words: list[str]) -> str:
    return words[words.index(flag) + 1]


def dry_build(log: Path) -> None:
    """Runs the working folder's setup.py, and writes down each compiler's command in place of running it."""
    start = subprocess.Popen.__init__

    def intercept(process: Any, args: Any, *more: Any, **options: Any) -> None:
        words = [os.fspath(word) for word in args] if isinstance(args, (list, tuple)) else []
        # PyTorch then calls the compilers itself, with the same flags.
        if words[:1] == ["ninja"]:
            raise FileNotFoundError("ninja")
        # setup.py may also compile small probes of its own, elsewhere.
        if "-o" in words[:-1] and log.parent / "built" in Path(value_after("-o", words)).parents:
            with log.open("a") as file:
                print(json.dumps(words), file=file)
            Path(value_after("-o", words)).touch()
            args = ["true"]
        start(process, args, *more, **options)

    subprocess.Popen.__init__ = intercept  # type: ignore[method-assign,assignment]
    built = str(log.parent / "built")
    sys.argv = ["setup.py", "build_ext", "--force", "--build-temp", built + "/temp", "--build-lib", built + "/lib"]
    sys.path[0] = os.getcwd()
    runpy.run_path(os.path.abspath("setup.py"), run_name="__main__")


@contextlib.contextmanager
def writing_only_in(folder: Path) -> Iterator[dict[str, str]]:
    """An environment in which all else is read-only, by the library and the files that recording.h describes."""
    (folder / "users").write_text("/\0")
    (folder / "tools").write_text("/dev\0/proc\0")
    (folder / "tmp").mkdir()
    # LD_PRELOAD takes no path with a space.
    with Path(__file__).with_name("libcuda-autotune-build.so").open("rb") as library:
        preloaded = f"/proc/{os.getpid()}/fd/{library.fileno()} {os.environ.get('LD_PRELOAD', '')}"
        yield {**os.environ, "CUDA_AUTOTUNE_COPY": str(folder), "TMPDIR": str(folder / "tmp"), "LD_PRELOAD": preloaded}


def add_setup_build(project: Path, libraries: list[Path], scratch: Path, found: Found) -> None:
    """setup.py may write files, so it runs in a copy. Only the extensions among `libraries` count."""
    copy, log = scratch / "copy" / project.name, scratch / "log"
    shutil.copytree(project, copy, symlinks=True, ignore=without_data)
    # What it names as ../common is the user's own.
    for neighbour in project.parent.iterdir():
        if neighbour != project:
            (copy.parent / neighbour.name).symlink_to(neighbour)
    log.touch()
    with writing_only_in(scratch) as environment:
        words = [sys.executable, "-B", __file__, DRY_BUILD, str(log)]
        run = subprocess.run(words, cwd=copy, env=environment, check=False, capture_output=True)

    known = len(found.commands)
    compiled: dict[str, Command] = {}
    for line in log.read_text().splitlines():
        words = json.loads(line)
        output = value_after("-o", words)
        if "-c" in words:
            own = [word.replace(str(copy.parent), str(project.parent)) for word in words]
            own[own.index("-o") + 1] = Path(output).name
            compiled[output] = {"directory": str(project), "file": value_after("-c", own), "arguments": own}
        elif any(str(library).endswith("/" + os.path.relpath(output, scratch / "built/lib")) for library in libraries):
            found.commands += [compiled[word] for word in words if word in compiled]
    # One that fails only as it puts its library in place has told all.
    if run.returncode != 0 and len(found.commands) == known:
        cause = (run.stderr.decode(errors="replace").strip().splitlines() or ["it gave no reason"])[-1]
        found.notes.append(f"{project / 'setup.py'} fails, so its kernels count as having no source: {cause}")


def find(libraries: list[Path], scratch: Path) -> Found:
    found = Found()
    origins = dict(installed_from_folders())
    projects: dict[Path, None] = {}
    for library in libraries:
        project = origins.get(library) or project_around(library)
        if library.with_name("build.ninja").is_file() and has_device_code(library):
            add_ninja_build(library, found)
        elif project and (project / "setup.py").is_file() and has_device_code(library):
            projects[project.resolve()] = None
    # `setup.py install` leaves no word of where it ran.
    if not projects and not found.commands and Path("setup.py").is_file():
        projects[Path.cwd()] = None
    for number, folder in enumerate(projects):
        add_setup_build(folder, libraries, scratch / str(number), found)
    return found


def main() -> None:
    if sys.argv[1] == DRY_BUILD:
        dry_build(Path(sys.argv[2]))
        return
    libraries = [Path(os.fsdecode(name)) for name in Path(sys.argv[1]).read_bytes().split(b"\0") if name]
    scratch = Path(sys.argv[2]).resolve()
    scratch.mkdir()
    (scratch / "found.json").write_text(json.dumps(asdict(find(libraries, scratch))))


if __name__ == "__main__":
    main()
