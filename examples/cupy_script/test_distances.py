import pytest
from distances import launch_for, original, tuned


@pytest.mark.parametrize("sizes", [(4096, 4096, 128), (4099, 3001, 131), (3, 5, 7)])
def test_the_tuned_kernel_gives_the_originals_bits(sizes):
    grid, block, (out, *rest) = launch_for(*sizes)
    wanted = out.copy()
    original(grid, block, (wanted, *rest))
    tuned().kernel(grid, block, (out, *rest))
    assert wanted.min() > 0
    assert (out == wanted).all()
