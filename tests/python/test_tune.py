"""tune() with the real command, and no GPU."""

import json
import os
import types

import numpy
import pytest
import tomllib

import cuda_autotune
from cuda_autotune import _command
from kernels import MIXED, SAXPY, shape

pytestmark = pytest.mark.usefixtures("no_gpu")

X = numpy.arange(1024, dtype="float32")
FOR_NVRTC = "#ifdef __CUDACC_RTC__\n#define GAIN 5\n#else\n#define GAIN 3\n#endif\n"


@pytest.fixture
def runs(monkeypatch):
    """The words, the spec and the data files of each run that tunes."""
    seen, run = [], _command.run

    def watched(words, folder, *more, **options):
        spec = tomllib.loads((folder / "launch.toml").read_text())
        files = {file.name: file.read_bytes() for file in folder.glob("*.bin")}
        seen.append(types.SimpleNamespace(words=words, arguments=spec["arguments"], files=files))
        run(words, folder, *more, **options)

    monkeypatch.setattr(_command, "run", watched)
    return seen


def saxpy(args=(X, X, 2, 1024), source=SAXPY, grid=(8,), **options):
    return cuda_autotune.tune(source, "saxpy", grid, (128,), args, **{"recipe": "merge(x,4)", **options})


def test_a_result_has_the_diff_the_rule_and_the_report():
    result = saxpy()
    assert result.speedup is None
    assert result.diff.startswith("--- a/kernel.cu\n")
    assert "the grid ((grid.x + 3) / 4, grid.y, grid.z)" in result.tuned_source
    assert result.exported["verified"] is False
    assert ("small-grid", 1) in [(finding.kind, finding.line) for finding in result.findings]
    assert repr(result).startswith("<cuda_autotune.Result for saxpy: unmeasured, merge(x,4)")
    page = result._repr_html_()
    assert page.count("<") == 2 and "&lt;html" in page


def test_offsets_and_overlaps_are_kept(runs):
    both = numpy.arange(2000, dtype="float32")
    saxpy((both[3:1027], both[1:1025], numpy.float32(0.5), numpy.int64(1024)))
    assert runs[0].arguments == {
        "x": {"file": "0.bin", "count": 1026, "offset": 1},
        "y": {"alias": "x", "offset": 2},
        "a": 0.5,
        "n": 1024,
    }
    assert runs[0].files == {"0.bin": both[1:1027].tobytes()}


def test_a_template_with_a_struct_a_null_pointer_and_dlpack(runs):
    class Foreign:
        __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__

    args = (X.copy(), Foreign(), None, shape(3), 1.5, 1024)
    result = cuda_autotune.tune(MIXED, "mixed<float>", 8, 128, args, recipe="divide(arguments)")
    assert result.report["launch"]["source"] == "spec"
    assert [added["type"] for added in result.exported["rule"]["added_arguments"]] == ["uint2"]
    assert runs[0].arguments["shape.gains[1]"] == 3
    assert runs[0].arguments["unused"] == {"null": True}
    assert runs[0].files["1.bin"] == X.tobytes()
    assert '#include "cuda_bf16.h"' in result.tuned_source


def test_the_cache_goes_by_all_but_the_arrays_contents(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header = tmp_path / "gain.h"
    header.write_text("#define GAIN 2\n")
    options = {
        "source": '#include "gain.h"\n' + SAXPY.replace("a * x", "GAIN * a * x"),
        "options": ("-I", ".", "-default-device"),
    }
    first = saxpy(**options)
    assert first.original.options == (f"-I{tmp_path}", "-default-device")
    other = X + 1
    assert saxpy((other, other, 2, 1024), **options).report == first.report
    assert len(runs) == 1
    header.write_text("#define GAIN 3\n")
    assert "GAIN 3" in saxpy(**options).tuned_source
    saxpy((X, X, 2, 1000), **options)
    saxpy(**options, cache=False)
    assert len(runs) == 4


def test_a_saved_result_comes_back_whole(tmp_path):
    result, file = saxpy(), tmp_path / "saved.json"
    result.save(file)
    assert vars(cuda_autotune.load(file)) == vars(result)
    assert sorted(os.listdir(tmp_path)) == ["cache", "saved.json"]
    file.write_text(json.dumps({**json.loads(file.read_text()), "format": 2}))
    with pytest.raises(ValueError, match="is in format 2"):
        cuda_autotune.load(file)
    for text in ("", "[]", '{"format": 1}'):
        file.write_text(text)
        with pytest.raises(ValueError, match="is no saved result"):
            cuda_autotune.load(file)


def test_structs_are_laid_out_and_checked_as_the_source_has_them():
    source = """#pragma pack(push, 1)
    struct Packed { char tag; float value; };
    #pragma pack(pop)
    struct Point { float x, y; };
    __global__ void move(Point* to, const Packed* by, Point scale) { to[threadIdx.x].x += by[threadIdx.x].value * scale.y; }
    """
    points, steps = numpy.zeros(32, "float32,float32"), numpy.zeros(32, "int8,float32")
    result = cuda_autotune.tune(source, "move", 1, 32, (points, steps, numpy.complex64(2j)), recipe="original")
    assert "#pragma pack(push, 1)" in result.tuned_source
    with pytest.raises(TypeError, match="'scale' is float64"):
        cuda_autotune.tune(source, "move", 1, 32, (points, steps, numpy.float64(2)))


def test_a_string_may_declare_what_the_c_library_has():
    source = """typedef unsigned long long uint64_t;
    typedef double key_t;
    __constant__ float gamma = 2;
    __global__ void count(uint64_t* total, const key_t* keys) {
      assert(total != nullptr);
      if (keys[blockIdx.x * blockDim.x + threadIdx.x] > gamma) atomicAdd(total, 1);
    }
    """
    args = (numpy.zeros(1, "uint64"), numpy.zeros(256))
    result = cuda_autotune.tune(source, "count", 8, 32, args, recipe="merge(x,2)")
    assert [each["pointers"][0]["type"] for each in result.exported["parameters"]] == ["uint64", "float64"]
    assert result.report["confirmed_on"] == "file"
    assert result.exported["recipe"].startswith("merge(x,2)")


def test_a_packages_header_hides_none_of_the_toolkits(tmp_path):
    folder = tmp_path / "site-packages/library/include/library"
    folder.mkdir(parents=True)
    (folder / "math_constants.h").write_text("#define LIBRARY_GAIN 2\n")
    source = "#include <library/math_constants.h>\n" + SAXPY.replace("a * x", "LIBRARY_GAIN * a * x")
    assert saxpy(source=source, options=(f"-I{folder.parent}",)).exported["recipe"].startswith("merge(x,4)")


def test_state_in_a_variable_is_never_split_between_modules(runs):
    source = "__device__ int calls;\n" + SAXPY.replace("if (i < n)", "if (i == 0) ++calls;\n  if (i < n)")
    saxpy(source=source, recipe="original")
    assert "--keep-launch" in runs[0].words
    raw = types.SimpleNamespace(code=source, name="saxpy", options=(), backend="nvrtc", enable_cooperative_groups=False)
    with pytest.raises(ValueError, match="uses the variable calls"):
        cuda_autotune.tune(raw, (8,), (128,), (X, X, 2, 1024))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"args": (X, X, 2)}, TypeError, r"'args' has 3 values; expected a tuple of 4: \(y, x, a, n\)"),
        ({"args": (X, X.astype("float64"), 2, 1)}, TypeError, "'x' is ndarray of float64; expected .* float32"),
        ({"args": ([1.0], X, 2, 1)}, TypeError, "'y' is list; expected an array of float32"),
        ({"args": (X, X[::-1], 2, 1)}, ValueError, "'x' runs backwards"),
        ({"args": (X, X, X, 1)}, TypeError, "'a' is ndarray of float32; expected a real number"),
        ({"args": (X, X, 2, 1.5)}, TypeError, "'n' is float; expected an integer"),
        ({"args": (X, X, 2, 2**31)}, ValueError, "'n' is 2147483648; expected -2147483648 to 2147483647"),
        ({"grid": (0,)}, ValueError, "'grid' is .*; expected a tuple of one to three positive integers"),
        ({"options": "-O3"}, TypeError, "'options' is '-O3'"),
        ({"source": SAXPY.replace("saxpy", "other")}, ValueError, "other"),
        ({"source": SAXPY.replace("x[i]", "z[i]")}, ValueError, "kernel.cu:3"),
        ({"source": FOR_NVRTC + SAXPY.replace("a * x", "GAIN * x")}, ValueError, "NVRTC makes another saxpy"),
        ({"recipe": "faster(1)"}, ValueError, "no rewrite named 'faster'"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        saxpy(**options)
