# /// script
# [tool.bugmatrix]
# title = "Batched cholesky_solve gives wrong solutions on the GPU"
# issue = "pytorch/pytorch#66072"
# expect = 'AssertionError: the solution does not solve the system'
# gpus = 1
# tags = ["wrong-result", "cuda"]
# reported = { "1.9.0" = "ok", "1.9.1" = "bug" }
# workaround = "Solve the matrices one at a time."
# ///
"""Solve well-conditioned systems on the GPU, and multiply back on the CPU."""

import torch

torch.manual_seed(1)
factor = (torch.rand(11, 100, 100) / 100).tril() + 2 * torch.eye(100)
right = torch.randn(11, 100, 200)
solution = torch.cholesky_solve(right.cuda(), factor.cuda()).cpu()
residual = factor @ factor.transpose(1, 2) @ solution - right
assert residual.abs().max().item() < 0.05, "the solution does not solve the system"
