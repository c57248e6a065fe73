import pytest
import torch
from smooth import Smooth


def reference(x, decay):
    state, rows = torch.zeros_like(x[:, 0]), []
    for row in x.unbind(1):
        state = decay * state + row
        rows.append(state)
    return torch.stack(rows, 1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("shape", [(4, 4096, 256), (3, 1001, 200), (1, 1, 1)])
def test_values_and_gradients_are_the_loops(dtype, shape):
    x = torch.randn(shape, device="cuda", dtype=dtype, requires_grad=True)
    dy = torch.randn_like(x)
    y = Smooth.apply(x, 0.5)
    y.backward(dy)
    torch.testing.assert_close(y, reference(x.detach().float(), 0.5).to(dtype))
    torch.testing.assert_close(x.grad, reference(dy.float().flip(1), 0.5).flip(1).to(dtype))
