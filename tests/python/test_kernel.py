"""What result.kernel hands to CuPy."""

import ctypes
import dataclasses

import numpy
import pytest

import cuda_autotune
from kernels import MIXED, SAXPY, shape

X = numpy.arange(1024, dtype="float32")


def as_if_measured(source, name, args, recipe):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        result = cuda_autotune.tune(source, name, (8,), (128,), args, recipe=recipe, cache=False)
    return dataclasses.replace(result, exported={**result.exported, "verified": True})


@pytest.fixture(scope="module")
def saxpy():
    return as_if_measured(SAXPY, "saxpy", (X, X, 2, 1024), "merge(x,4) at-least(n,512)")


@pytest.fixture(scope="module")
def mixed():
    return as_if_measured(MIXED, "mixed<float>", (X, X, None, shape(3), 1.5, 1024), "divide(arguments)")


def kernel_of(result, **exported):
    return dataclasses.replace(result, exported={**result.exported, **exported}).kernel


def test_the_tuned_kernel_gets_its_own_launch_and_typed_arguments(saxpy, fake_cupy):
    x = fake_cupy.ndarray(X)
    kernel = kernel_of(saxpy)
    for _ in range(2):
        kernel((9, 2), (128,), (x, x, 2, 1100), shared_mem=64 << 10)
    first, launch = fake_cupy.launches
    assert vars(first) == vars(launch)
    assert launch.kernel.code == saxpy.tuned_source
    assert (launch.grid, launch.block, launch.shared_mem) == ((3, 2, 1), (128, 1, 1), 64 << 10)
    assert launch.kernel.max_dynamic_shared_size_bytes == 64 << 10
    assert launch.args[0].tobytes() == numpy.array([9, 2, 1, 0], "uint32").tobytes()
    assert launch.args[1:] == (x, x, 2, 1100)
    assert type(launch.args[3]) is numpy.float32


@pytest.mark.parametrize(
    ("block", "n", "exported"),
    [(126, 1024, {}), (128, 511, {}), (128, 1024, {"arch": "sm_80"}), (128, 1024, {"verified": False})],
)
def test_the_original_runs_where_the_tuned_kernel_must_not(saxpy, fake_cupy, block, n, exported):
    x, kernel = fake_cupy.ndarray(X), kernel_of(saxpy, **exported)
    kernel((9,), (128,), (x, x, 2, 1024))
    kernel((9,), (block,), (x, x, 2, n))
    launch = fake_cupy.launches[-1]
    assert (launch.kernel.code, launch.grid, launch.args) == (SAXPY, (9, 1, 1), (x, x, 2, n))


def test_a_rule_reads_a_structs_field(mixed, fake_cupy):
    x, kernel = fake_cupy.ndarray(X), kernel_of(mixed)
    for width in (7, 0):
        kernel(8, 128, (x, x, x, shape(width), 1.5, 2**64 - 1))
    tuned, original = fake_cupy.launches
    multiplier, shift = map(int, numpy.frombuffer(tuned.args[0].tobytes(), "uint32", 2))
    assert all((value + (value * multiplier >> 32)) >> shift == value // 7 for value in (0, 6, 7, 2**31 - 1))
    assert tuned.args[4].tobytes() == shape(7).tobytes()
    assert tuned.args[5:] == (0x3FC0, numpy.uint64(2**64 - 1))
    assert original.kernel.code == MIXED


def test_host_arrays_go_there_and_back_with_their_overlap(saxpy, fake_cupy):
    def double_one(args):
        y, x = (ctypes.c_float.from_address(address) for address in args[:2])
        assert args[0] - args[1] == 8 and args[1] % 16 == 4
        y.value = 2 * x.value

    both, fake_cupy.on_launch = numpy.arange(8, dtype="float32"), double_one
    kernel_of(saxpy)((1,), (4,), (both[3:], both[1:5], 2, 4))
    assert list(both) == [0, 1, 2, 2, 4, 5, 6, 7]


def test_a_launch_checks_its_arguments_too(saxpy, fake_cupy):
    x, kernel = fake_cupy.ndarray(X), kernel_of(saxpy)
    kernel((9,), (128,), (x, x, 2, 1))
    with pytest.raises(TypeError, match="'args' has 3 values"):
        kernel((9,), (128,), (x, x, 2))
    with pytest.raises(TypeError, match="'x' is .* of int32"):
        kernel((9,), (128,), (x, fake_cupy.ndarray(X.astype("int32")), 2, 1))
    with pytest.raises(ValueError, match="'n' is 4294967296"):
        kernel((9,), (128,), (x, x, 2, 2**32))
    assert len(fake_cupy.launches) == 1
