"""Fits a gain for each channel, in three precisions. Tune it with: cuda-autotune --all -- python train.py"""

import time

import torch
from smooth import Smooth

torch.manual_seed(0)
for dtype in (torch.float32, torch.float16, torch.bfloat16):
    x = torch.randn(4, 4096, 256, device="cuda", dtype=dtype)
    wanted = Smooth.apply(2 * x, 0.9)
    gain = torch.ones(256, device="cuda", requires_grad=True)
    seconds = []
    for _ in range(20):
        start = time.perf_counter()
        error = Smooth.apply(gain.to(dtype) * x, 0.9) - wanted
        loss = error.float().square().sum() / x[..., 0].numel()
        (gradient,) = torch.autograd.grad(loss, gain)
        gain.data -= 0.05 * gradient
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    print(f"{dtype}: loss {loss.item():.9g}, {1e3 * min(seconds):.3f} ms a step")
