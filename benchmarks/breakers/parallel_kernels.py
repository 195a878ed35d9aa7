"""OpenMP hangs in a fork whose parent has used it."""

import torch

square = torch.ones(1024, 1024)
print((square @ square).sum().item(), square.exp().log().mean().item())
