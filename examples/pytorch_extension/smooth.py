from pathlib import Path

import torch
from torch.utils.cpp_extension import load

load("example_smooth", [str(Path(__file__).with_name("smooth.cu"))], extra_cuda_cflags=["-O3"], is_python_module=False)


class Smooth(torch.autograd.Function):
    @staticmethod
    def forward(context, x: torch.Tensor, decay: float) -> torch.Tensor:
        context.decay = decay
        return torch.ops.example.smooth(x.contiguous(), decay, False)

    @staticmethod
    def backward(context, dy: torch.Tensor) -> tuple[torch.Tensor, None]:
        return torch.ops.example.smooth(dy.contiguous(), context.decay, True), None
