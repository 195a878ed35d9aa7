# /// script
# [tool.bugmatrix]
# title = "A ParameterList is empty inside DataParallel"
# issue = "pytorch/pytorch#42327"
# expect = 'AssertionError: the replica has an empty ParameterList'
# gpus = 2
# tags = ["data-parallel", "cuda"]
# reported = { "1.6.0" = "bug" }
# ///
"""Each replica should see every parameter of the list."""

import torch


class Shifts(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.shifts = torch.nn.ParameterList([torch.nn.Parameter(torch.ones(1)) for _ in range(3)])

    def forward(self, x):
        return x + len(self.shifts)


lengths = torch.nn.DataParallel(Shifts().cuda(), device_ids=[0, 1])(torch.zeros(2).cuda()).tolist()
assert 0 not in lengths, "the replica has an empty ParameterList"
assert lengths == [3, 3]
