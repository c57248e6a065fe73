"""Runs clang-tidy on the files that have changed since they last passed.

    tidy.py BUILD_DIR JOBS FILE...

A pass is remembered by a digest of clang-tidy's version and settings, the file's flags, and all the text that it
includes. The digests are kept in the user's cache folder, so they outlive a build folder.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
SETTINGS = Path(__file__).resolve().parent.parent / ".clang-tidy"
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cuda-autotune-lint"


def compile_words(command: str) -> list[str]:
    """The compiler and its flags, without the files and without a precompiled header, which may not be built."""
    return shlex.split(re.sub(r" -Xclang -include(-pch)? -Xclang \S+| -o \S+| -c \S+$", "", command))


@functools.cache
def digest_of(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


def passes(file: Path, words: list[str], version: bytes) -> bool:
    rule = subprocess.run([*words, "-M", str(file)], capture_output=True, text=True, check=False)
    if rule.returncode != 0:
        print(rule.stderr, file=sys.stderr)
        return False
    key = hashlib.sha256(version + SETTINGS.read_bytes() + shlex.join(words).encode())
    for included in shlex.split(rule.stdout.replace("\\\n", " "))[1:]:
        key.update(included.encode() + digest_of(included))
    mark = PASSES / key.hexdigest()
    if not mark.exists():
        if subprocess.run([TIDY, "--quiet", str(file), "--", *words[1:]], check=False).returncode != 0:
            return False
        mark.touch()
    return True


def main(build: str, jobs: str, *names: str) -> int:
    entries = json.loads((Path(build) / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): compile_words(entry["command"]) for entry in entries}
    files = [Path(name).resolve() for name in names]
    # An example is a project of its own, and borrows any file's flags.
    borrowed = compile_words(entries[0]["command"])
    version = subprocess.run([TIDY, "--version"], capture_output=True, check=True).stdout
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(int(jobs)) as pool:
        results = list(pool.map(lambda file: passes(file, commands.get(file, borrowed), version), files))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
