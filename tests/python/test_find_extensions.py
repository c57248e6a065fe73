"""The compile commands of extensions that setup.py has built."""

import json
import subprocess
import sys

import pytest

from cuda_autotune._command import PREFIX

# As PyTorch's does, it has setuptools call nvcc. It also writes a file, and has a second extension.
SETUP = """import os, pathlib
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Build(build_ext):
    def build_extensions(self):
        self.compiler.src_extensions = [*self.compiler.src_extensions, ".cu"]
        self.compiler.set_executable("compiler_so", ["nvcc"])
        super().build_extensions()

pathlib.Path("version.py").write_text("")
folders = [os.path.abspath("include"), os.path.abspath("../common")]
modules = [Extension(f"ops.{name}", [f"src/{name}.cu"], folders, py_limited_api=True) for name in ("used", "unused")]
setup(name="ops", packages=[], ext_modules=modules, cmdclass={"build_ext": Build})
"""


def write(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my projects/ops"
    write(folder / "setup.py", SETUP)
    for name in ("src/used.cu", "src/unused.cu", "../common/common.h"):
        write(folder / name)
    return folder


def find(library, tmp_path, *, folder=None, packages=""):
    write(library, ".nv_fatbin\0")
    script = PREFIX / "lib/cuda-autotune/find_extensions.py"
    words = [sys.executable, script, write(tmp_path / "libraries", f"{library}\0"), tmp_path / "scratch"]
    subprocess.run(words, check=True, cwd=folder or tmp_path, env={"PATH": "/usr/bin:/bin", "PYTHONPATH": packages})
    return json.loads((tmp_path / "scratch/found.json").read_text())


def check(found, project):
    (command,) = found["commands"]
    assert (command["directory"], command["file"]) == (str(project), "src/used.cu")
    assert {"nvcc", f"-I{project}/include", f"-I{project.parent}/common"} <= set(command["arguments"])
    assert not (project / "version.py").exists() and not (project / "build").exists()


def test_built_in_place(project, tmp_path):
    check(find(project / "ops/used.abi3.so", tmp_path), project)


def test_installed_by_pip(project, tmp_path):
    packages = tmp_path / "site-packages"
    write(packages / "ops-1.dist-info/METADATA", "Name: ops")
    write(packages / "ops-1.dist-info/RECORD", "ops/used.abi3.so,,")
    write(packages / "ops-1.dist-info/direct_url.json", json.dumps({"url": project.as_uri()}))
    check(find(packages / "ops/used.abi3.so", tmp_path, packages=str(packages)), project)


def test_installed_from_the_working_folder(project, tmp_path):
    check(find(tmp_path / "site-packages/ops.egg/ops/used.abi3.so", tmp_path, folder=project), project)


@pytest.mark.parametrize("place", ["../python/ops", "{absolute}/python/ops", "link/ops"])
def test_a_setup_that_puts_its_library_outside_leaves_the_users_alone(project, tmp_path, place):
    built = write(project.parent / "python/ops/used.abi3.so", "the user's build")
    (project / "link").symlink_to(project.parent / "python")
    folder = place.format(absolute=project.parent)
    write(project / "setup.py", SETUP.replace("packages=[]", f"packages=[], package_dir={{'ops': {folder!r}}}"))
    write(project / "setup.cfg", "[build_ext]\ninplace=1\n")
    check(find(tmp_path / "site-packages/ops/used.abi3.so", tmp_path, folder=project), project)
    assert built.read_text() == "the user's build"


def test_a_setup_that_fails_is_named(project, tmp_path):
    write(project / "setup.py", "raise RuntimeError('no CUDA_HOME')")
    found = find(project / "ops/used.abi3.so", tmp_path)
    assert not found["commands"]
    assert "setup.py fails" in found["notes"][0] and "no CUDA_HOME" in found["notes"][0]
