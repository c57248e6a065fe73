"""Results, launched for real."""

import numpy
import pytest

import cuda_autotune
from kernels import MIXED, SAXPY, shape

cupy = pytest.importorskip("cupy")
if not cupy.is_available():
    pytest.skip("there is no GPU", allow_module_level=True)

N = 1 << 24
LAUNCH = ((N // 64,), (64,))


@pytest.fixture(scope="module")
def saxpy():
    both = cupy.random.rand(2 * N + 1, dtype="float32")
    before = both.copy()
    raw = cupy.RawKernel(SAXPY, "saxpy")
    result = cuda_autotune.tune(raw, *LAUNCH, (both[:N], both[N + 1 :], 2, N), recipe="merge(x,4)", cache=False)
    assert (both == before).all()
    assert result.exported["verified"] and result.exported["rule"]["added_arguments"]
    return result


@pytest.mark.parametrize("block", [64, 63])
@pytest.mark.parametrize("library", [cupy, numpy])
def test_a_saved_result_computes_what_the_original_does(saxpy, tmp_path, library, block):
    saxpy.save(tmp_path / "saved.json")
    y, x = library.ones(N, "float32"), library.arange(N, dtype="float32")
    cuda_autotune.load(tmp_path / "saved.json").kernel((N // block + 1,), (block,), (y, x, 2, N - 1))
    assert (y[:-1] == 1 + 2 * x[:-1]).all() and y[-1] == 1


def test_it_runs_on_the_current_stream_of_cupy(saxpy):
    y = cupy.ones(N, "float32")
    saxpy.kernel(*LAUNCH, (y, y, 0, N))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        saxpy.kernel(*LAUNCH, (y, y, 2, N))
        graph = stream.end_capture()
    assert (y == 1).all()
    graph.launch()
    assert (y == 3).all()


def test_it_runs_on_the_current_stream_of_pytorch(saxpy):
    torch = pytest.importorskip("torch")
    y = torch.ones(N, device="cuda", requires_grad=True)
    saxpy.kernel(*LAUNCH, (y, y, 0, N))
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        saxpy.kernel(*LAUNCH, (y, y, 2, N))
    assert (y == 1).all()
    graph.replay()
    assert (y == 3).all()


def test_tensors_structs_and_a_divisor():
    torch = pytest.importorskip("torch")
    out, values = torch.zeros(N, device="cuda"), torch.rand(N, device="cuda").mul(64).round()
    args = (out, values, None, shape(3), 1.5, N)
    result = cuda_autotune.tune(MIXED, "mixed<float>", *LAUNCH, args, recipe="divide(arguments) merge(x,4)")
    assert not out.any()
    assert result.exported["verified"] and len(result.exported["rule"]["added_arguments"]) == 2
    result.kernel(*LAUNCH, (out, values, None, shape(7), 1.5, N))
    assert out.equal(values[torch.arange(N, device="cuda") // 7] * 3 + 1.5)
