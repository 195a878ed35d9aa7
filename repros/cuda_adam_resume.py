# /// script
# [tool.bugmatrix]
# title = "Adam cannot step on the GPU after its state is loaded"
# issue = "pytorch/pytorch#80809"
# expect = 'If capturable=False, state_steps should not be CUDA tensors'
# gpus = 1
# tags = ["optim", "cuda"]
# ///
"""Training should resume from a saved optimizer state."""

import torch

weight = torch.nn.Parameter(torch.ones(2).cuda())
weight.sum().backward()
first = torch.optim.Adam([weight], lr=0.1)
first.step()

resumed = torch.optim.Adam([weight], lr=0.1)
resumed.load_state_dict(first.state_dict())
resumed.step()
assert abs(weight[0].item() - 0.8) < 1e-4  # a constant gradient moves it by lr at each step
