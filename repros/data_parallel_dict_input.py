# /// script
# [tool.bugmatrix]
# title = "DataParallel fails on a dict as its input"
# issue = "pytorch/pytorch#1857"
# expect = 'KeyError: 0'
# gpus = [1, 2]
# tags = ["founding", "data-parallel", "cuda"]
# reported = { "0.1.12" = "bug" }
# workaround = "Pass the dict's values as separate arguments."
# ///
"""It was reported to fail on two GPUs and to pass on one, where nothing is scattered."""

import torch
from torch.autograd import Variable  # the releases that had the bug take nothing else


class Sum(torch.nn.Module):
    def __init__(self):
        super(Sum, self).__init__()
        self.layer = torch.nn.Linear(3, 2)

    def forward(self, batch):
        return self.layer(batch["left"] + batch["right"])


model = Sum().cuda()
batch = {name: Variable(torch.randn(8, 3).cuda()) for name in ("left", "right")}
difference = torch.nn.DataParallel(model)(batch) - model(batch)
assert float(difference.data.abs().max()) < 1e-4
