# /// script
# [tool.bugmatrix]
# title = "A CUDA model cannot be moved to shared memory"
# issue = "pytorch/pytorch#80733"
# expect = '_share_fd_: only available on CPU'
# gpus = 1
# tags = ["founding", "storage", "cuda"]
# reported = { "1.11.0" = "ok", "1.12.0" = "bug", "1.12.1" = "ok" }
# workaround = "Leave the call out for a model on the GPU, where it has nothing to do."
# ///
"""share_memory() on a module that is on a CUDA device should do nothing."""

import torch

model = torch.nn.Linear(4, 2).cuda()
before = model.weight.detach().clone()
model.share_memory()
assert model.weight.is_cuda
assert torch.equal(model.weight.detach(), before)
